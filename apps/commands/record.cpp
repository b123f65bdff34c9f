#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <optional>
#include <utility>

#include "apps/cli/session.h"
#include "apps/cli/status_line.h"
#include "apps/commands/commands.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/record/archive.h"
#include "engine/record/flight_recorder.h"

namespace rdmascope::commands {
namespace {

constexpr std::uint64_t kSmallestFile = 4096;
constexpr std::uint64_t kFilesUnderACap = 8;
constexpr std::uint64_t kSmallestHistory = std::uint64_t{64} << 10;
constexpr std::uint64_t kUsualHistory = std::uint64_t{256} << 20;
constexpr Nanos kLongestWindow = 86400 * kSecond;
constexpr std::string_view kSignalName = "SIGUSR1";

std::atomic<bool> signalled{false};

std::optional<std::uint64_t> size_of(const cli::Arguments& arguments, std::string_view name, std::uint64_t least) {
  return arguments.parse(name, [&](const std::string& text) {
    const std::uint64_t size = parse_size(text);
    if (size < least) throw UsageError("'" + text + "' is too small; give at least " + format_size(least));
    return size;
  });
}

std::optional<Nanos> window_of(const cli::Arguments& arguments, std::string_view name) {
  return arguments.parse(name, [](const std::string& text) {
    const Nanos length = text == "0" ? 0 : parse_duration(text);
    if (length > kLongestWindow) throw UsageError("'" + text + "' is too long; give at most a day");
    return length;
  });
}

record::Archive::Options archive_options(const cli::Arguments& arguments) {
  record::Archive::Options options{
      .path = *arguments.text("output"),
      .existing = arguments.has("force") ? capture::Existing::replace : capture::Existing::refuse,
      .rotate_time = arguments.duration("rotate-time", 10 * kMillisecond).value_or(0),
      .max_disk = size_of(arguments, "max-disk", kFilesUnderACap * kSmallestFile).value_or(0)};
  options.rotate_size = size_of(arguments, "rotate-size", kSmallestFile).value_or(options.max_disk / kFilesUnderACap);
  if (options.max_disk != 0 && options.rotate_size > options.max_disk / 2) {
    throw UsageError("--max-disk must be at least twice --rotate-size, since whole files are deleted to stay under it");
  }
  if (!options.rotates()) {
    capture::check_vacant(options.path, options.existing);
  } else if (capture::is_stream(options.path)) {
    throw UsageError("rotation writes several files; give -o a name to make theirs from");
  }
  if (options.path == "-" && ::isatty(STDOUT_FILENO) != 0) {
    throw UsageError("a capture is not text; give -o a file, or redirect standard output");
  }
  return options;
}

/// Nothing if everything is to be recorded.
std::optional<record::FlightRecorder::Options> flight_options(const cli::Arguments& arguments) {
  if (!arguments.has("trigger") && !arguments.has("pre") && !arguments.has("post")) {
    if (!arguments.has("holdoff") && !arguments.has("history-size")) return std::nullopt;
    throw UsageError("--holdoff and --history-size are for the flight recorder; add --trigger, --pre or --post");
  }
  record::FlightRecorder::Options options{
      .pre = window_of(arguments, "pre").value_or(2 * kSecond),
      .post = window_of(arguments, "post").value_or(kSecond),
      .history_bytes = size_of(arguments, "history-size", kSmallestHistory).value_or(kUsualHistory)};
  options.holdoff = std::max(window_of(arguments, "holdoff").value_or(options.post), kMillisecond);
  for (const std::string& text : arguments.all("trigger")) options.triggers.push_back(record::parse_trigger(text));
  return options;
}

std::string counted(std::uint64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

class Recording {
 public:
  Recording(const record::Archive::Options& files, std::optional<record::FlightRecorder::Options> flight)
      : archive_(files) {
    if (!flight) return;
    flight->on_event = [this](const capture::Event& event) { note(event); };
    flight_.emplace(archive_, std::move(*flight));
  }

  void run(cli::Session& session) {
    const auto streams = session.feed().streams();
    const bool simulated = std::ranges::any_of(streams, [](const auto& stream) { return stream.schema->simulated; });
    log::info(fmt::format("recording {} to {}{}", counted(streams.size(), simulated ? "simulated stream" : "stream"),
                          archive_.first_path(),
                          flight_ ? fmt::format(" around each event; 'kill -USR1 {}' makes one", ::getpid()) : ""));
    cli::StatusLine status;
    const Nanos start = monotonic_now();
    FrameSink& sink = flight_ ? static_cast<FrameSink&>(*flight_) : archive_;
    for (bool going = true; going;) {
      going = session.pump(sink);
      if (signalled.exchange(false)) take_signal();
      if (flight_) tend_flight();
      const Nanos now = monotonic_now();
      archive_.tick(now);
      if (!session.polls_for_itself()) watch_engine(session.feed(), now);
      if (status.due(now)) status.show(format_duration(now - start) + ": " + progress());
    }
    if (flight_) flight_->finish();
    archive_.close();
    summarise();
  }

 private:
  void note(const capture::Event& event) {
    archive_.note(event);
    log::info(fmt::format("event {} at time_ns {}: {}{}", archive_.totals().events, event.time_ns, event.trigger,
                          event.stream.empty() ? "" : " (" + event.stream + ")"));
  }

  void watch_engine(const ring::Feed& feed, Nanos now) {
    if (now < next_look_at_engine_) return;
    next_look_at_engine_ = now + kSecond;
    const bool running = feed.engine_running();
    if (std::exchange(engine_ran_, running) && !running) log::warn("the engine has ended; waiting for the next one");
  }

  void take_signal() {
    const Nanos now = unix_now();
    if (!flight_) {
      note({.time_ns = now, .trigger = std::string(kSignalName), .from_ns = now, .to_ns = now});
    } else if (!flight_->fire(std::string(kSignalName), now)) {
      log::info("SIGUSR1 came within the hold-off of the last event, and was ignored");
    }
  }

  void tend_flight() {
    flight_->tick(unix_now());
    if (flight_->ran_short() && !std::exchange(warned_of_history_, true)) {
      log::warn("the history cannot hold all of --pre; raise --history-size, or read fewer counters or less often");
    }
  }

  [[nodiscard]] std::string progress() const {
    const record::Archive::Totals& totals = archive_.totals();
    std::string text =
        fmt::format("{}, {}, {} lost", counted(totals.frames, "frame"), format_size(totals.bytes), totals.lost);
    if (totals.files > 1) text += ", " + counted(totals.files, "file");
    if (flight_)
      text +=
          fmt::format(", {}, {} of history", counted(totals.events, "event"), format_size(flight_->history_bytes()));
    return text;
  }

  void summarise() const {
    const record::Archive::Totals& totals = archive_.totals();
    std::string text = fmt::format("wrote {} in {}", counted(totals.frames, "frame"), format_size(totals.bytes));
    if (totals.values != 0) {
      text += fmt::format(" ({:.2f} bytes a value)",
                          static_cast<double>(totals.bytes) / static_cast<double>(totals.values));
    }
    if (totals.files > 1) text += " over " + counted(totals.files, "file");
    if (flight_) text += totals.events == 0 ? ": nothing triggered" : " around " + counted(totals.events, "event");
    log::info(text);
    if (totals.lost != 0) {
      log::warn(counted(totals.lost, "frame") +
                " went by unrecorded, which costs resolution and no counts; give the recorder a core that no poller "
                "has, a faster disk or a larger --ring-size");
    }
  }

  record::Archive archive_;
  std::optional<record::FlightRecorder> flight_;
  bool warned_of_history_ = false;
  bool engine_ran_ = false;
  Nanos next_look_at_engine_ = 0;
};

int record_frames(const cli::Arguments& arguments) {
  auto flight = flight_options(arguments);
  const record::Archive::Options files = archive_options(arguments);
  std::signal(SIGUSR1, [](int) { signalled.store(true); });

  cli::Session session(arguments, cli::Session::Purpose::watch);
  if (flight) {
    std::vector<Schema> streams;
    for (const auto& stream : session.feed().streams()) streams.push_back(*stream.schema);
    for (const record::Trigger& trigger : flight->triggers) {
      if (!streams.empty()) record::check_trigger(trigger, streams);
    }
  }
  // A recording is meant to outlast an engine's restart, but there is no use in waiting on rings that were left behind.
  if (session.feed().engine_running()) session.outlive_engine();

  Recording recording(files, std::move(flight));
  try {
    recording.run(session);
  } catch (const Error& error) {
    throw Error(error.what() + std::string(". The recording has stopped; every block that was written can be read"));
  }
  return 0;
}

}  // namespace

cli::Command record_command() {
  return {
      .name = "record",
      .summary = "Write a capture: all the time, or only around events",
      .details =
          "With --trigger, --pre or --post it is a flight recorder: it keeps the recent past in memory, and appends "
          "all ports around each event to the capture. SIGUSR1 makes an event too.\n"
          "A trigger is NAME > VALUE [for DURATION] [on DEVICE]. NAME is a role or a counter, and the sign may also "
          "be >=, < or <=. VALUE is a rate (50k/s, 90Gb/s), a share of the line rate or of time (80%), 0, or a "
          "gauge's level.",
      .examples = {"rdmascope record --demo -o demo.rsc --duration 2s",
                   "rdmascope record -o ports.rsc --rotate-time 1h --max-disk 10G",
                   "rdmascope record -o storms.rsc --trigger 'cnp_sent > 50k/s for 200us' --pre 2s --post 1s"},
      .groups = cli::kLive,
      .options = {{"output", "FILE", "The capture; - for standard output", 'o', true},
                  {"force", "", "Overwrite FILE if it exists"},
                  {"rotate-size", "SIZE", "Start a new file at this size: run.rsc becomes run.000001.rsc and so on"},
                  {"rotate-time", "D", "Start a new file after this long"},
                  {"max-disk", "SIZE", "Rotate, and delete this run's oldest files to stay under this size"},
                  {"trigger", "EXPR", "Write only around the moments when this holds. Repeatable: any one will do"},
                  {"pre", "D", "How much to write from before an event (2s)"},
                  {"post", "D", "How much to write from after it (1s)"},
                  {"holdoff", "D", "Ignore further events for this long after one (as --post)"},
                  {"history-size", "SIZE", "The most memory for the compressed past (256M)"}},
      .run = record_frames};
}

}  // namespace rdmascope::commands

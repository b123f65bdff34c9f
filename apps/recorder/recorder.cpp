#include "apps/recorder/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <map>
#include <utility>

#include "apps/cli/status_line.h"
#include "engine/base/counted.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"

namespace rdmascope::recorder {
namespace {

constexpr std::string_view kSignalName = "SIGUSR1";
/// An engine that starts brings its streams one by one, so a trigger may be idle for a moment.
constexpr int kLooksAtAnIdleTrigger = 3;

std::atomic<bool> signalled{false};

/// Missing this share of a stream's deadlines leaves short episodes unseen.
constexpr double kManyMissed = 0.1;
/// A stream's first few frames say little, since a start is often slow.
constexpr double kDeadlinesToJudge = 100;
constexpr Nanos kTimeToJudgeDeadlines = 5 * kSecond;

/// Passes frames on, and counts the deadlines that their pollers missed.
class DeadlineCounter final : public FrameSink {
 public:
  explicit DeadlineCounter(FrameSink& out) : out_(out) {}

  void begin_stream(StreamId id, const Schema& schema) override {
    tallies_[id] = &by_name_[schema.name];
    out_.begin_stream(id, schema);
  }
  void frames(StreamId id, const FrameBlock& block) override {
    Tally& tally = *tallies_.at(id);
    tally.met += static_cast<double>(block.frames);
    for (std::size_t i = 0; i < block.frames; ++i) tally.missed += block.headers[i].missed;
    out_.frames(id, block);
  }
  void end_stream(StreamId id) override {
    tallies_.erase(id);
    out_.end_stream(id);
  }

  /// About the worst stream, if it has missed many. Returns whether it has.
  bool warn() const {
    const auto worst = std::ranges::max_element(by_name_, {}, [](const auto& stream) { return stream.second.share(); });
    if (worst == by_name_.end() || worst->second.share() < kManyMissed) return false;
    log::warn(
        fmt::format("{} missed {:.0f}% of its deadlines, so that time goes unobserved, though its counts are kept; "
                    "lengthen --period, or give the poller a core of its own with --cores",
                    worst->first, 100 * worst->second.share()));
    return true;
  }

 private:
  struct Tally {
    double met = 0;
    double missed = 0;
    [[nodiscard]] double share() const { return met + missed < kDeadlinesToJudge ? 0 : missed / (met + missed); }
  };

  FrameSink& out_;
  std::map<std::string, Tally> by_name_;
  std::map<StreamId, Tally*> tallies_;
};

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
    Nanos next_look = start;
    DeadlineCounter sink(flight_ ? static_cast<FrameSink&>(*flight_) : archive_);
    bool warned_of_deadlines = false;
    for (bool going = true; going;) {
      going = session.pump(sink);
      if (signalled.exchange(false)) take_signal();
      if (flight_) tend_flight();
      const Nanos now = monotonic_now();
      archive_.tick(now);
      if (now >= next_look) {
        next_look = now + kSecond;
        if (!session.polls_for_itself()) watch_engine(session.feed());
        if (flight_) watch_triggers();
        if (!warned_of_deadlines && now - start > kTimeToJudgeDeadlines) warned_of_deadlines = sink.warn();
      }
      if (status.due(now)) status.show(format_duration(now - start) + ": " + progress());
    }
    if (flight_) flight_->finish();
    archive_.close();
    summarise();
    sink.warn();
  }

 private:
  void note(const capture::Event& event) {
    archive_.note(event);
    log::info(fmt::format("event {} at time_ns {}: {}{}", archive_.totals().events, event.time_ns, event.trigger,
                          event.stream.empty() ? "" : " (" + event.stream + ")"));
  }

  void watch_engine(const ring::Feed& feed) {
    const bool running = feed.engine_running();
    if (std::exchange(engine_ran_, running) && !running) log::warn("the engine has ended; waiting for the next one");
  }

  /// Streams come and go, and an engine that waits for its devices has none to check a trigger against at the start.
  void watch_triggers() {
    const std::vector<std::string> idle = flight_->idle_triggers();
    if (std::exchange(idle_triggers_, idle) != idle) looks_at_idle_triggers_ = 0;
    if (++looks_at_idle_triggers_ != kLooksAtAnIdleTrigger) return;
    for (const std::string& trigger : idle) {
      log::warn("no stream can fire '" + trigger + "' at present; is its counter among those that the engine reads?");
    }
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
  std::vector<std::string> idle_triggers_;
  int looks_at_idle_triggers_ = 0;
};

}  // namespace

void catch_event_signal() {
  std::signal(SIGUSR1, [](int) { signalled.store(true); });
}

void run(cli::Session& session, const record::Archive::Options& files,
         std::optional<record::FlightRecorder::Options> flight) {
  std::vector<Schema> streams;
  for (const auto& stream : session.feed().streams()) streams.push_back(*stream.schema);
  if (flight && !streams.empty()) {
    for (const record::Trigger& trigger : flight->triggers) record::check_trigger(trigger, streams);
  }
  // A recording is meant to outlast an engine's restart, but there is no use in waiting on rings that were left behind.
  if (session.feed().engine_running()) session.outlive_engine();

  Recording recording(files, std::move(flight));
  try {
    recording.run(session);
  } catch (const Error& error) {
    throw Error(error.what() + std::string(". The recording has stopped; every block that was written can be read"));
  }
}

}  // namespace rdmascope::recorder

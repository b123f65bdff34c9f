#include "apps/recorder/recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "apps/cli/readiness.h"
#include "apps/cli/signals.h"
#include "apps/cli/status_line.h"
#include "apps/explain/triggers.h"
#include "apps/recorder/deadline_counter.h"
#include "apps/recorder/trigger_listener.h"
#include "apps/recorder/trigger_relay.h"
#include "engine/base/counted.h"
#include "engine/base/host.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"

namespace rdmascope::recorder {
namespace {

constexpr const char* kSignalName = "SIGUSR1";
constexpr const char* kCommandName = "rdmascope trigger";
/// An engine that starts brings its streams one by one, so a trigger may be idle for a moment.
constexpr int kLooksAtAnIdleTrigger = 3;
constexpr Nanos kTimeToJudgeDeadlines = 5 * kSecond;
constexpr Nanos kTimeToJudgeHistory = 2 * kSecond;
/// Each holds a descriptor until its window ends, and a trigger that lasts keeps a window open.
constexpr std::size_t kMostWaitingRequests = 256;

class Recording {
 public:
  Recording(const record::Archive::Options& files, std::optional<record::FlightRecorder::Options> flight)
      : archive_(files) {
    if (!flight) return;
    flight->on_event = [this](const capture::Event& event) { note(event); };
    flight->on_window_end = [this] { end_window(); };
    flight_.emplace(archive_, std::move(*flight));
  }

  void run(cli::Session& session) {
    std::optional<TriggerRelay> relay;
    if (session.polls_for_itself()) relay.emplace(session.directory());
    TriggerListener listener(session.directory());
    announce(session);
    cli::StatusLine status;
    const Nanos start = monotonic_now();
    Nanos next_look = start;
    DeadlineCounter sink(flight_ ? static_cast<FrameSink&>(*flight_) : archive_);
    bool warned_of_deadlines = false;
    for (bool going = true; going;) {
      going = session.pump(sink);
      const Nanos now = monotonic_now();
      if (relay) relay->serve(0);
      if (cli::take_event_signal()) take_signal();
      while (auto request = listener.next(now)) take_request(std::move(*request));
      if (flight_) flight_->tick(unix_now());
      archive_.tick(now);
      if (now >= next_look) {
        next_look = now + kSecond;
        if (!session.polls_for_itself()) watch_engine(session.feed());
        if (flight_) watch_triggers();
        if (flight_ && now - start > kTimeToJudgeHistory) estimate_history();
        if (!warned_of_deadlines && now - start > kTimeToJudgeDeadlines) warned_of_deadlines = sink.warn();
      }
      if (status.due(now)) status.show(format_duration(now - start) + ": " + progress());
    }
    if (flight_) {
      estimate_history();
      flight_->finish();
    }
    archive_.close();
    summarise();
    sink.warn();
  }

 private:
  void announce(cli::Session& session) const {
    const auto streams = session.feed().streams();
    const bool simulated = std::ranges::any_of(streams, [](const auto& stream) { return stream.schema->simulated; });
    log::info(fmt::format(
        "recording {} to {}{}", counted(streams.size(), simulated ? "simulated stream" : "stream"),
        archive_.first_path(),
        flight_ ? fmt::format(" around each event; 'rdmascope trigger --ring {}' makes one", session.directory())
                : ""));
    cli::notify_ready();
  }

  void note(const capture::Event& event) {
    archive_.note(event);
    if (event.trigger == kCommandName) ++noted_requests_;
    log::info(
        fmt::format("event {} at time_ns {}: {}", archive_.totals().events, event.time_ns, explain::reason_of(event)));
  }

  void end_window() {
    const auto end = requests_.begin() + static_cast<std::ptrdiff_t>(std::exchange(noted_requests_, 0));
    archive_.end_window([answered = std::vector(requests_.begin(), end)](const std::vector<std::string>& paths) {
      for (const TriggerRequest& request : answered) request.answer_written(paths);
    });
    requests_.erase(requests_.begin(), end);
  }

  void fire(const std::string& trigger, const std::string& reason) {
    const Nanos now = unix_now();
    capture::Event event{
        .time_ns = now, .trigger = trigger, .host = host_name(), .from_ns = now, .to_ns = now, .reason = reason};
    if (flight_) return flight_->fire(std::move(event));
    note(event);
    end_window();
  }

  void take_signal() {
    if (flight_ && flight_->held_off(unix_now()))
      return log::info("SIGUSR1 came within the hold-off of the last event, and was ignored");
    fire(kSignalName, "");
  }

  /// No hold-off applies, since that would lose its reason.
  void take_request(TriggerRequest request) {
    request.answer_taken(flight_ ? fmt::format("writing from {} before until {} after to {}",
                                               format_duration(flight_->options().pre),
                                               format_duration(flight_->options().post), archive_.first_path())
                                 : "marked in the recording that began as " + archive_.first_path());
    const std::string reason = std::exchange(request.reason, "");
    if (requests_.size() >= kMostWaitingRequests) request.connection = std::make_shared<Fd>();
    requests_.push_back(std::move(request));
    fire(kCommandName, reason);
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

  /// Says once what --pre takes, and warns once if that does not fit. Busy counters take more than idle ones.
  void estimate_history() {
    const std::optional<double> rate = flight_->history_bytes_per_second();
    if (history_advice_ == Advice::warned) return;
    if (!rate) {
      if (!flight_->ran_short()) return;
      history_advice_ = Advice::warned;
      return log::warn("the history cannot hold all of --pre, nor even a moment; raise --history-size");
    }
    const double needed = *rate * to_seconds(flight_->past_ns());
    const auto limit = static_cast<double>(flight_->options().history_bytes);
    const auto size = [](double bytes) { return format_size(static_cast<std::uint64_t>(bytes)); };
    const std::string estimate = fmt::format("keeping the last {} takes about {} at the present {} a second",
                                             format_duration(flight_->past_ns()), size(needed), size(*rate));
    if (needed > limit || flight_->ran_short()) {
      log::warn(
          fmt::format("{}, and the history's {} cannot hold all of --pre, only about {}; raise --history-size, or "
                      "read fewer counters or less often",
                      estimate, size(limit), format_duration(static_cast<Nanos>(limit / *rate * kSecond))));
      history_advice_ = Advice::warned;
    } else if (std::exchange(history_advice_, Advice::estimated) == Advice::none) {
      log::info(fmt::format("{}, of the {} that --history-size allows", estimate, size(limit)));
    }
  }

  [[nodiscard]] std::string progress() const {
    const record::Archive::Totals& totals = archive_.totals();
    std::string text =
        fmt::format("{}, {}, {} lost", counted(totals.frames, "sample"), format_size(totals.bytes), totals.lost);
    if (totals.files > 1) text += ", " + counted(totals.files, "file");
    if (flight_)
      text +=
          fmt::format(", {}, {} of history", counted(totals.events, "event"), format_size(flight_->history_bytes()));
    return text;
  }

  void summarise() const {
    const record::Archive::Totals& totals = archive_.totals();
    std::string text = fmt::format("wrote {} in {}", counted(totals.frames, "sample"), format_size(totals.bytes));
    if (totals.values != 0) {
      text += fmt::format(" ({:.2f} bytes a value)",
                          static_cast<double>(totals.bytes) / static_cast<double>(totals.values));
    }
    if (totals.files > 1) text += " over " + counted(totals.files, "file");
    if (flight_) text += totals.events == 0 ? ": nothing triggered" : " around " + counted(totals.events, "event");
    log::info(text);
    if (totals.lost != 0) {
      log::warn(counted(totals.lost, "sample") +
                " went by unrecorded, which costs resolution and no counts; give the recorder a core that no poller "
                "has, a faster disk or a larger --ring-size");
    }
  }

  record::Archive archive_;
  std::optional<record::FlightRecorder> flight_;
  std::deque<TriggerRequest> requests_;  ///< In order. Their windows have not ended.
  std::size_t noted_requests_ = 0;       ///< The first so many are of the window that is being written.
  enum class Advice : std::uint8_t { none, estimated, warned } history_advice_ = Advice::none;
  bool engine_ran_ = false;
  std::vector<std::string> idle_triggers_;
  int looks_at_idle_triggers_ = 0;
};

}  // namespace

void run(cli::Session& session, const record::Archive::Options& files,
         std::optional<record::FlightRecorder::Options> flight) {
  std::vector<Schema> streams;
  for (const auto& stream : session.feed().streams()) streams.push_back(*stream.schema);
  if (flight && !streams.empty()) {
    for (const record::Trigger& trigger : flight->triggers)
      session.check([&] { record::check_trigger(trigger, streams); });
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

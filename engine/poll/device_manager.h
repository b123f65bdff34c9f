#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/prober.h"
#include "engine/poll/backoff.h"
#include "engine/poll/device_log.h"
#include "engine/poll/owner_watch.h"
#include "engine/poll/stream_set.h"

namespace rdmascope::poll {

/// Keeps one device's streams in line with what the device offers, through its removals, returns and renames. It never
/// blocks, and is given the time.
class DeviceManager {
 public:
  enum class State : std::uint8_t {
    absent,   ///< Its totals are kept for its return.
    waiting,  ///< A probe is due, and starts when its card has no other.
    probing,
    polling,
  };

  /// What the last probe found, for the engine to judge its start by.
  struct Report {
    std::vector<Counter> offered;
    std::vector<std::string> problems;          ///< Why there are no more streams than there are.
    std::vector<std::string> routine_problems;  ///< Those that are expected on this hardware.
    std::exception_ptr usage_error;
  };

  explicit DeviceManager(Context& context);

  /// The device as it is now, or nothing while it is away.
  void follow(const std::optional<plan::Found>& found, Nanos now);
  /// Takes a probe's result, watches the streams, and measures their costs.
  void step(Nanos now);
  /// Only while it is `waiting`.
  void start_probe(Nanos now);
  /// Adds those of its streams and owners, and those of reading its ports' state and settings.
  void collect_demands(std::vector<plan::Demand*>& demands);
  /// Passes the granted periods on, and starts new streams.
  void apply_grants(Nanos now);
  /// Logs the last faults, and tells the pollers to let go.
  void stop(Nanos now);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool virtual_function() const { return device_.virtual_function; }
  /// Its bytes are being counted, and none have moved for a while.
  [[nodiscard]] bool idle(Nanos now) const;
  [[nodiscard]] const std::optional<plan::Found>& found() const { return found_; }
  [[nodiscard]] Nanos probe_started_at() const { return probe_started_at_; }
  /// Whether its first probe has yet to end.
  [[nodiscard]] bool starting() const { return state_ != State::absent && !surveys_ && problems_.empty(); }
  [[nodiscard]] bool silent() const { return prober_.has_silent_call(); }
  [[nodiscard]] Report report() const;
  [[nodiscard]] StreamSet& streams() { return streams_; }
  [[nodiscard]] bool watches_owners() const { return owners_ != nullptr; }

 private:
  static constexpr Nanos kNever = INT64_MAX;

  void adopt(plan::ProbeResult result, Nanos now);
  void inspect_streams(Nanos now);
  void watch_owners(Nanos now);
  void drop_owners();
  void measure_costs(Nanos now);
  bool demote(const std::string& offer_key, Nanos now);
  void schedule_probe(Backoff& backoff, Nanos now);
  void add_problem(const std::string& message);

  Context& context_;
  plan::Prober prober_;
  StreamSet streams_;
  std::unique_ptr<OwnerWatch> owners_;
  DeviceLog log_;
  State state_ = State::absent;
  std::optional<plan::Found> found_;

  // What the last probe found.
  Device device_;
  std::shared_ptr<const std::vector<plan::SourceSurvey>> surveys_;
  std::vector<std::string> problems_;
  std::exception_ptr usage_error_;

  std::map<std::string, Backoff> demoted_;  ///< Offers that failed, and when to try them first again.
  Backoff retry_;                           ///< For what could not be opened or started.
  Backoff repair_;  ///< For streams that broke: a source that has been refusing all day must not delay that.
  plan::Demand state_reads_;
  plan::Demand settings_reads_;
  Nanos settings_read_at_ = 0;
  plan::ProbeDepth depth_ = plan::ProbeDepth::streams;  ///< Of the last probe that was started.
  Nanos probe_at_ = kNever;
  Nanos probe_started_at_ = 0;
  Nanos probed_at_ = 0;
  Nanos inspect_at_ = 0;
  Nanos active_until_ = 0;  ///< A virtual function is idle from then on, unless it has more traffic.
};

}  // namespace rdmascope::poll

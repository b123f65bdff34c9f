#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/frame_sink.h"
#include "engine/sim/scenario.h"
#include "engine/sim/tally.h"

namespace rdmascope::sim {

inline constexpr std::string_view kTrainingScenario = "training";

enum class Fault : std::uint8_t { none, late_host, slow_sender, slow_rail, dirty_link };
inline constexpr auto kFaultNames =
    std::to_array<std::string_view>({"none", "late_host", "slow_sender", "slow_rail", "dirty_link"});

struct TrainingSettings {
  Settings run;  ///< Its seed, line rate, period, jitter, duration and start.
  std::uint64_t hosts = 16;
  std::uint64_t rails = 4;
  Fault fault = Fault::none;
  Nanos step_ns = 20 * kMillisecond;  ///< From one step to the next, in a healthy job.
  Nanos clock_error_ns = 0;           ///< Each host's clock is off by up to this much.

  /// Throws a UsageError that names the setting and its range.
  void check() const;
};

/// A data-parallel job. In each step the hosts compute, and then each rail passes data round a ring in a few rounds.
/// A round ends when the rail's last port has sent its part, and a step when the last rail is done. Nothing queues, so
/// a host's counters follow from the rounds' times, and hosts can be played one by one.
class Training {
 public:
  /// Throws a UsageError if the settings are out of range.
  explicit Training(TrainingSettings settings);

  /// Gives `sink` one stream for each of the host's rails, numbered from `first`.
  void play(std::size_t host, FrameSink& sink, StreamId first = 0) const;

  /// "node007".
  [[nodiscard]] std::string host_name(std::size_t host) const;
  [[nodiscard]] static std::string device_name(std::size_t rail) { return "sim" + std::to_string(rail); }
  /// Empty in a healthy run.
  [[nodiscard]] std::optional<std::size_t> faulty_host() const;
  /// Empty if the fault is the whole host's.
  [[nodiscard]] std::optional<std::size_t> faulty_rail() const;
  /// The settings, the culprit and the steps that ended within the run, by the true clock.
  [[nodiscard]] std::string truth_json() const;

 private:
  class Sender;
  class Port;

  struct Step {
    Nanos compute_ns = 0;  ///< When the hosts began to compute.
    Nanos start_ns = 0;
    Nanos end_ns = 0;
    std::vector<Nanos> second_round_ns;  ///< By rail.
  };

  [[nodiscard]] Nanos ready_ns(std::size_t step, std::size_t host) const;
  /// Packets a nanosecond, while the port sends.
  [[nodiscard]] double pace(std::size_t host, std::size_t rail) const;
  [[nodiscard]] std::size_t sender_to(std::size_t host) const { return (host + 1) % settings_.hosts; }
  [[nodiscard]] bool is_dirty(std::size_t host, std::size_t rail) const {
    return settings_.fault == Fault::dirty_link && host == host_ && rail == rail_;
  }

  TrainingSettings settings_;
  std::size_t host_ = 0;  ///< Where the fault is.
  std::size_t rail_ = 0;
  double severity_ = 0;  ///< From 0 to 1.
  double round_packets_ = 0;
  std::vector<double> round_ns_;  ///< By rail: what its slowest port takes.
  std::vector<Step> steps_;
};

}  // namespace rdmascope::sim

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/rate/port.h"

/// Finds a periodic job's steps in the bytes that its ports sent, and the ports that hold it up.
namespace rdmascope::steps {

using rate::PortId;

/// A port whose fastest sample stays under this share of its peers' is held down by something.
inline constexpr double kCappedRate = 0.8;

/// How a port falls behind its peers: it starts late, or it sends slowly.
enum class Lag : std::uint8_t { late, slow };

/// A delay against the error of the hosts' clocks. A slow port is timed by its own clock, so it is always `beyond`.
enum class ClockCheck : std::uint8_t { unknown, within, beyond };

/// The port that was furthest behind in one step. Every compared step has one, however small its delay.
struct Straggler {
  PortId port = 0;
  Lag lag = Lag::late;
  Nanos delay_ns = 0;  ///< Behind the median of its peers, or what its lower rate cost it.
  ClockCheck clocks = ClockCheck::unknown;
  bool stands_out = false;  ///< The delay is more than the sampling and the peers' own spread account for.
};

/// One communication phase, from the first port's first byte to the last port's last.
struct Step {
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  std::optional<Nanos> period_ns;  ///< Until the next one starts. Empty if that was not seen.
  double bytes = 0;                ///< Sent by all the job's ports that were observed.
  std::optional<Straggler> straggler;

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
};

/// A port's place in the job, and how it compares. Its peers are the same rail's ports on the other hosts.
struct Standing {
  enum class Role : std::uint8_t {
    outside,   ///< It takes no part in the steps, and has only a rail.
    alone,     ///< It has no peer, so it has only its own figures.
    unequal,   ///< It does other work than its peers, likewise.
    compared,  ///< All the figures are set.
  };

  std::size_t rail = 0;  ///< An index into Job::rails.
  Role role = Role::outside;
  std::size_t steps = 0;   ///< In which it was observed.
  double bytes = 0;        ///< In its median step.
  double bps = 0;          ///< From its first byte of a step to its last, over all steps.
  Nanos start_lag_ns = 0;  ///< The mean, behind its peers' median. Negative if it is ahead.
  Nanos end_lag_ns = 0;
  double of_peers = 1;                ///< `bps` over its peers' median.
  std::optional<double> of_siblings;  ///< `bps` over the median of its host's ports in the job, if it has several.
  std::size_t late_steps = 0;         ///< In which it stood out.
  std::size_t slow_steps = 0;
};

/// A host or a rail that held the job up in step after step.
struct Delay {
  enum class Scope : std::uint8_t {
    ports,         ///< `ports` are behind their peers.
    rail,          ///< Their whole rail is slower than the other rails, and they hold it back.
    rail_unknown,  ///< Likewise, but no port stands out: `ports` is the whole rail.
  };

  Lag lag = Lag::late;
  Scope scope = Scope::ports;
  std::vector<PortId> ports;       ///< The worst first.
  std::vector<std::size_t> steps;  ///< Indices into Job::steps, ascending.
  Nanos delay_ns = 0;              ///< The median over those steps.
  Nanos cost_ns = 0;               ///< How much longer they took, in all.
  double cost = 0;                 ///< As a share of the time of all steps and the gaps after them.
  double peak_bps = 0;             ///< The first port's fastest sample in such a step; the median.
  double peers_peak_bps = 0;
  ClockCheck clocks = ClockCheck::unknown;
  /// It ends each step as late as it starts it, and always by as much. A clock that is ahead looks the same.
  bool like_clock_offset = false;

  [[nodiscard]] bool capped() const noexcept { return lag == Lag::slow && peak_bps < kCappedRate * peers_peak_bps; }
};

struct Job {
  enum class Comparison : std::uint8_t { no_steps, no_peers, unequal_work, done };

  std::vector<std::string> rails;  ///< Each under its usual port name, in natural order. Set even without steps.
  std::vector<Standing> ports;     ///< By PortId. Likewise.
  std::vector<Step> steps;         ///< In order. Empty if the traffic has no period.
  Nanos step_time_ns = 0;          ///< The median.
  Nanos step_period_ns = 0;        ///< Likewise.
  Nanos resolution_ns = 0;         ///< The length of the samples that gave the edges.
  bool sampled = false;            ///< The recording was too long to keep every step: these are from all over it.
  Comparison comparison = Comparison::no_steps;
  std::vector<Delay> delays;  ///< The costliest first.
};

}  // namespace rdmascope::steps

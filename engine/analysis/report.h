#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/interval.h"

/// What the analysis finds. Names of hosts and devices are the user's text: escape them for where they are shown.
namespace rdmascope::analysis {

enum class Cause : std::uint8_t {
  incast,
  fabric_congestion,
  sender_throttled,
  cc_ignored,
  slow_receiver,
  pfc_victim,
  receiver_not_ready,
  loss,
  credit_stall,
  unknown,
};
inline constexpr std::array<std::string_view, 10> kCauseNames{"incast",
                                                              "fabric_congestion",
                                                              "sender_throttled",
                                                              "cc_ignored",
                                                              "slow_receiver",
                                                              "pfc_victim",
                                                              "receiver_not_ready",
                                                              "loss",
                                                              "credit_stall",
                                                              "unknown"};
[[nodiscard]] constexpr std::string_view to_string(Cause cause) { return kCauseNames[static_cast<std::size_t>(cause)]; }

enum class Direction : std::uint8_t { rx, tx };
[[nodiscard]] constexpr std::string_view to_string(Direction way) { return way == Direction::rx ? "rx" : "tx"; }
[[nodiscard]] constexpr Signal bytes_of(Direction way) {
  return way == Direction::rx ? Signal::rx_bytes : Signal::tx_bytes;
}

/// What one signal counted in an episode.
struct Count {
  Signal signal{};
  double total = 0;
  std::optional<double> peak_per_second;
  Nanos resolution_ns = 0;
  bool coarse = false;  ///< It is read too seldom for this episode: the total is that of the samples around it.
};

/// The traffic in an episode's direction. What could not be measured is empty.
struct Throughput {
  std::optional<double> before_bps;  ///< While the port was busy.
  std::optional<double> during_bps;
  std::optional<double> lowest_bps;
  std::optional<double> dip;         ///< The share of `before_bps` that was lost: 0 to 1.
  std::optional<Nanos> recovery_ns;  ///< From the end until it was back at 90%. Empty if it never dipped or came back.
};

struct Episode {
  PortId port_id = 0;
  std::string host;
  std::string device;
  std::optional<std::uint32_t> port;
  std::string port_name;
  bool simulated = false;

  Nanos start_ns = 0;
  Nanos end_ns = 0;
  Nanos resolution_ns = 0;  ///< The length of the samples that gave its edges.
  bool shorter_than_sample = false;
  bool start_unseen = false;  ///< It was under way when the data began.
  bool ongoing = false;       ///< It was still under way when the data ended.

  Cause cause = Cause::unknown;
  Direction direction = Direction::rx;
  std::string headline;               ///< The cause in a few plain words.
  std::vector<std::string> evidence;  ///< Whole sentences.
  std::string advice;                 ///< What to check next.
  std::vector<std::string> missing;   ///< For `unknown`: the roles, or "line_rate", that would decide.

  std::vector<Count> counts;  ///< Every signal that grew, other than bytes and packets.
  Throughput throughput;
  Nanos time_lost_ns = 0;  ///< How much sooner its bytes would have moved at the rate before; at least the time paused.

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
  /// The more, the worse it is.
  [[nodiscard]] Nanos gravity() const noexcept { return length() + time_lost_ns; }
  [[nodiscard]] const Count* find(Signal signal) const noexcept {
    for (const Count& count : counts) {
      if (count.signal == signal) return &count;
    }
    return nullptr;
  }
};

struct Lengths {
  std::uint64_t count = 0;
  Nanos p50_ns = 0;
  Nanos p99_ns = 0;
  Nanos longest_ns = 0;
};

/// One direction of a port. Percentiles are of time.
struct TrafficSummary {
  double bytes = 0;
  Nanos measured_ns = 0;  ///< The time for which a rate is known.
  double mean_bps = 0;
  double p50_bps = 0;
  double p90_bps = 0;
  double p99_bps = 0;
  double peak_bps = 0;
  Nanos peak_at_ns = 0;
  double peak_1s_bps = 0;  ///< The highest one-second average; the mean, if there is less than a second.
  Lengths bursts;          ///< None if the line rate is unknown.
  Lengths gaps;
};

struct PortSummary {
  PortInfo info;
  std::optional<TrafficSummary> rx;
  std::optional<TrafficSummary> tx;
  PerSignal<std::optional<double>> totals;   ///< Empty for a signal that is absent or was never read.
  std::optional<double> cnp_sent_per_gb;     ///< For each gigabyte received.
  std::optional<double> cnp_handled_per_gb;  ///< For each gigabyte sent.
  std::uint64_t episodes = 0;
  Nanos congested_ns = 0;  ///< Time in episodes.
  Nanos time_lost_ns = 0;
};

/// A receiver's episode, and those of the senders that were held back at that moment. Indices into Report::episodes.
struct Link {
  std::size_t receiver = 0;
  std::vector<std::size_t> senders;
};

/// A stretch of a plot. Rates are in the signal's unit a second, so bytes and not bits. Where nothing is known there
/// is no point: the next one starts after this one's end.
struct PlotPoint {
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  double mean = 0;
  double low = 0;          ///< Of the samples within it.
  double peak = 0;         ///< Likewise.
  bool mean_only = false;  ///< Frames were lost or late, so `low` and `peak` are only bounds.
};

struct Plot {
  PortId port_id = 0;
  Signal signal{};
  std::vector<PlotPoint> points;  ///< In order; single samples near the edges of episodes, wider elsewhere.
};

struct Report {
  bool simulated = false;  ///< Some of the data is.
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  std::vector<Episode> episodes;       ///< By start.
  std::uint64_t episodes_omitted = 0;  ///< The least of them, past the limit. Summaries count them all.
  std::vector<PortSummary> ports;      ///< By PortId.
  std::vector<Link> links;
  std::vector<PortId> ranking;          ///< The ports that had episodes, by time lost, the worst first.
  std::optional<Nanos> clock_error_ns;  ///< How far two hosts' clocks may differ. Empty for one host, or if unknown.
  std::vector<std::string> caveats;     ///< Whole sentences.
  std::vector<Plot> plots;              ///< If they were asked for: bytes, and each other signal that grew.
};

}  // namespace rdmascope::analysis

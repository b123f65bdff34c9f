#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/parameters.h"
#include "engine/capture/contents.h"
#include "engine/owners/usage.h"
#include "engine/rate/port.h"
#include "engine/steps/job.h"
#include "engine/steps/send_log.h"

/// What the analysis finds. It has no words: `apps/explain` renders it.
namespace rdmascope::analysis {

using rate::Interval;
using rate::kSignals;
using rate::PerSignal;
using rate::PortId;
using rate::PortInfo;
using rate::Signal;
using rate::SignalDef;
using rate::Topic;
using rate::Trust;

/// The cause of an episode or, from `background` on, what only a finding can be.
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
  background,
  late_host,
  slow_sender,
  link_errors,
  link_flap,
  link_down,
  link_degraded,
  pcie_degraded,
  overheating,
  config_mismatch,
};
inline constexpr auto kCauseNames =
    std::to_array<std::string_view>({"incast",        "fabric_congestion", "sender_throttled",   "cc_ignored",
                                     "slow_receiver", "pfc_victim",        "receiver_not_ready", "loss",
                                     "credit_stall",  "unknown",           "background",         "late_host",
                                     "slow_sender",   "link_errors",       "link_flap",          "link_down",
                                     "link_degraded", "pcie_degraded",     "overheating",        "config_mismatch"});
inline constexpr std::size_t kEpisodeCauses = static_cast<std::size_t>(Cause::background);
[[nodiscard]] constexpr std::string_view to_string(Cause cause) { return kCauseNames[static_cast<std::size_t>(cause)]; }

enum class Direction : std::uint8_t { rx, tx };
[[nodiscard]] constexpr std::string_view to_string(Direction way) { return way == Direction::rx ? "rx" : "tx"; }
[[nodiscard]] constexpr Signal bytes_of(Direction way) {
  return way == Direction::rx ? Signal::rx_bytes : Signal::tx_bytes;
}

/// What a signal shows, whichever counter a NIC has for it.
enum class Symptom : std::uint8_t { marked, pausing, throttled, ignored, paused, no_credits, dip, not_ready, loss };

/// What one signal counted in an episode or a finding.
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

/// How full the link was at the moments when marks arrived. A queue that feeds a link keeps it full.
struct LinkLoad {
  enum class State : std::uint8_t {
    unmeasured,
    unclear,
    full,
    peaking,  ///< No sample shows it full, but the marks came when it was fullest.
    below,
  };
  State state = State::unmeasured;
  double bps = 0;
  double line_bps = 0;  ///< The line rate or, where that is unknown, the most that the port has carried.
  Nanos resolution_ns = 0;
  bool whole_link = false;  ///< It includes the traffic of other functions and protocols.
  double idle_marks = 0;    ///< Marks that showed a deep queue while the link was nearly idle.
};

/// What other hosts' counters added to an episode's cause.
enum class PeerEvidence : std::uint8_t { nothing, one_sender, many_senders, outlier, paused_senders, idle_receivers };

struct Episode {
  PortId port_id = 0;
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  Nanos resolution_ns = 0;  ///< The length of the samples that gave its edges.
  Nanos unobserved_ns = 0;  ///< Gaps within it.
  bool shorter_than_sample = false;
  bool start_unseen = false;  ///< It was under way when the data began.
  bool ongoing = false;       ///< It was still under way when the data ended.
  bool weak = false;          ///< Its signals ran at less than twice their thresholds.

  Direction direction = Direction::rx;
  Symptom symptom = Symptom::marked;  ///< The one that decided the cause.
  Cause cause = Cause::unknown;
  std::vector<Cause> candidates;     ///< What the data cannot rule out. Empty if the cause is certain.
  std::vector<std::string> missing;  ///< The roles, or "line_rate", that would decide.
  Nanos period_needed_ns = 0;        ///< The period that would decide; 0 if that is not what is lacking.
  bool near_threshold = false;       ///< Its link's load was close to Parameters::full_load.
  bool no_cnps = false;              ///< Marks arrived, and the port sent no CNP.
  PeerEvidence peers = PeerEvidence::nothing;

  std::vector<Count> counts;  ///< Every signal that grew, other than traffic.
  Throughput throughput;
  LinkLoad load;
  /// How much sooner its bytes would have moved at the rate before, idle time left out; at least the time paused.
  std::optional<Nanos> time_lost_ns;
  /// Whose traffic the port carried around it. Live, this is filled some seconds after the episode.
  std::shared_ptr<const std::optional<owners::Usage>> owners;

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
  [[nodiscard]] Nanos observed_ns() const noexcept { return std::max<Nanos>(0, length() - unobserved_ns); }
  /// The more, the worse it is.
  [[nodiscard]] Nanos weight() const noexcept { return observed_ns() / (weak ? 8 : 1); }
  [[nodiscard]] const Count* find(Signal signal) const noexcept {
    const auto count = std::ranges::find(counts, signal, &Count::signal);
    return count == counts.end() ? nullptr : &*count;
  }
  [[nodiscard]] double total(Signal signal) const noexcept { return find(signal) != nullptr ? find(signal)->total : 0; }
};

struct Span {
  Nanos start_ns = 0;
  Nanos end_ns = 0;

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
  /// Negative for the distance between two that do not overlap.
  [[nodiscard]] Nanos overlap(const Span& other) const noexcept {
    return std::min(end_ns, other.end_ns) - std::max(start_ns, other.start_ns);
  }
};

/// What one signal of a port counted, in and outside episodes.
struct Total {
  double amount = 0;
  Nanos known_ns = 0;  ///< The time for which a rate is known.
  Span moved;          ///< From the first sample in which it grew to the last.

  void add(const Total& later) noexcept {
    if (later.amount > 0) moved = {amount > 0 ? moved.start_ns : later.moved.start_ns, later.moved.end_ns};
    amount += later.amount;
    known_ns += later.known_ns;
  }
  /// Empty if it is absent or was never read.
  [[nodiscard]] std::optional<double> value() const {
    return known_ns > 0 || amount > 0 ? std::optional(amount) : std::nullopt;
  }
  [[nodiscard]] double per_second() const noexcept { return known_ns > 0 ? amount / to_seconds(known_ns) : 0; }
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
  double busy_bps = 0;  ///< The rate at which the average byte travelled. Idle time does not lower it.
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
  PerSignal<Total> totals;
  std::uint64_t episodes = 0;
  Nanos congested_ns = 0;  ///< Observed time in episodes.
  std::optional<Nanos> time_lost_ns;
  std::vector<Span> flaps;  ///< The first few samples in which the link went down.
  std::vector<Span> full;   ///< The longest times for which it received at its line rate.
  Interval most_marks;      ///< Its worst few milliseconds.
  steps::SendLog sent;      ///< Emptied once the steps have been found.

  /// `count` for each gigabyte of `bytes`.
  [[nodiscard]] std::optional<double> per_gigabyte(Signal count, Signal bytes) const {
    const bool known = totals[count].value() && totals[bytes].amount > 0;
    return known ? std::optional(totals[count].amount / totals[bytes].amount * 1e9) : std::nullopt;
  }
};

/// A receiver's episode, and those of the senders that it held back. Indices into Report::episodes.
struct Link {
  /// What ties them: the senders' counts add up to the receiver's, or it was the only receiver at that moment.
  enum class Basis : std::uint8_t { counts, timing };
  std::size_t receiver = 0;
  std::vector<std::size_t> senders;
  Basis basis = Basis::timing;
};

enum class Severity : std::uint8_t { info, warning, critical };
inline constexpr auto kSeverityNames = std::to_array<std::string_view>({"info", "warning", "critical"});
[[nodiscard]] constexpr std::string_view to_string(Severity one) {
  return kSeverityNames[static_cast<std::size_t>(one)];
}

/// A setting in which a port is unlike its siblings.
struct Difference {
  enum class Among : std::uint8_t { rails, hosts };
  std::string setting;
  std::string value;
  std::string usual;         ///< The most common value,
  std::size_t agreeing = 0;  ///< which this many have
  std::size_t compared = 0;  ///< of these.
  Among among = Among::rails;
  bool odd = false;  ///< Enough of them agree to blame this port.

  auto operator<=>(const Difference&) const = default;
};

/// What a person should know: episodes of one kind, a condition that held, or a port that differs from its peers.
struct Finding {
  Cause kind = Cause::unknown;
  Severity severity = Severity::info;
  std::vector<PortId> ports;  ///< The first is where to look first.
  std::vector<Cause> candidates;
  PeerEvidence peers = PeerEvidence::nothing;
  std::vector<std::size_t> episodes;  ///< Indices into Report::episodes, the worst first. There may be none.
  std::vector<PortId> held_back;      ///< Senders that only suffered from it.
  std::vector<Count> counts;          ///< For a condition: what the first port counted in `window_ns`.
  Nanos window_ns = 0;
  double share = 0;                     ///< Of the time. It ranks findings of one severity and class.
  std::optional<std::size_t> delay;     ///< What it cost the job: an index into Report::job.delays.
  std::vector<Difference> differences;  ///< The first port's.
};

/// Rates are in the signal's unit a second, so bytes and not bits. Where nothing is known there is no point: the next
/// one starts after this one's end.
struct PlotPoint {
  enum class Kind : std::uint8_t {
    sample,      ///< One sample, or several that are equal.
    average,     ///< Samples that were merged to save room.
    unobserved,  ///< Frames were lost or late: the counters give a mean, and no peak.
  };
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  float mean = 0;
  float peak = 0;   ///< Of the samples within it.
  float known = 1;  ///< The share of its length that has a rate.
  Kind kind = Kind::sample;

  [[nodiscard]] double known_ns() const noexcept { return known * static_cast<double>(end_ns - start_ns); }
};

struct Plot {
  PortId port_id = 0;
  Signal signal{};
  std::vector<PlotPoint> points;  ///< In order; single samples around the worst episodes, wider elsewhere.
};

struct Report {
  Parameters parameters;
  bool simulated = false;  ///< Some of the data is.
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  std::vector<Finding> findings;       ///< The most important first.
  std::vector<Episode> episodes;       ///< By start.
  std::uint64_t episodes_omitted = 0;  ///< The least of them, past the limit. Summaries count them all.
  std::vector<PortSummary> ports;      ///< By PortId.
  std::vector<Link> links;
  steps::Job job;
  std::vector<PortId> ranking;          ///< The ports that had episodes, by time lost, the worst first.
  std::optional<Nanos> clock_error_ns;  ///< How far two hosts' clocks may differ. Empty for one host, or if unknown.
  std::map<std::string, std::optional<Nanos>> clock_errors;  ///< By host: how far from true time, if known.
  std::vector<std::string> hosts_without_clock;              ///< Of several hosts, those whose clock error is unknown.
  std::vector<std::string> file_warnings;
  std::vector<capture::Event> triggers;  ///< By time.
  std::vector<Plot> plots;               ///< If they were asked for: bytes, and each other signal that grew.
};

}  // namespace rdmascope::analysis

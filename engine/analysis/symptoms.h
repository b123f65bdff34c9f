#pragma once

#include <algorithm>
#include <array>

#include "engine/analysis/report.h"

/// Which signals make episodes, and from what rate.
namespace rdmascope::analysis {

inline constexpr std::size_t kSymptomCount = static_cast<std::size_t>(Symptom::loss) + 1;
[[nodiscard]] constexpr bool is_error(Symptom symptom) noexcept { return symptom >= Symptom::not_ready; }

/// RoCE's largest packet, which is what bulk traffic sends.
inline constexpr double kPacketBytes = 4096;

/// A signal is an episode once it has counted `least` while running above `rate`.
struct Threshold {
  double rate = 0;
  double least = 0;
};

namespace threshold {

/// An unknown line rate counts as 100 Gb/s.
[[nodiscard]] inline double line_bps(const PortInfo& port) {
  return port.rate_bps != 0 ? static_cast<double>(port.rate_bps) : 100e9;
}
inline Threshold marks(const Parameters& p, double bps) {
  return {p.mark_rate * std::max(1.0, bps / 200e9), p.min_events};
}
inline Threshold cnps(const Parameters& p, double bps) {
  return {p.cnp_rate * std::max(1.0, bps / 200e9), p.min_events};
}
/// A pause frame stops the link for at most 65,535 quanta of 512 bits. Most are lifted early, so a tenth counts.
inline Threshold pause_frames(const Parameters& p, double bps) {
  return {p.pause_share * bps / (65535 * 51.2), p.min_errors + 1};
}
inline Threshold pause_time(const Parameters& p, double /*bps*/) {
  return {p.pause_share, to_seconds(p.merge_gap) / 5};
}
/// A tick stands for 64 bits that were not sent. A hundred of them count as one event.
inline Threshold credit_waits(const Parameters& p, double bps) {
  return {p.credit_wait_share * bps / 64, p.min_events * 100};
}
inline Threshold errors(const Parameters& p, double /*bps*/) { return {p.error_rate, p.min_errors}; }
/// Discards include traffic that is not RDMA.
inline Threshold discards(const Parameters& p, double /*bps*/) { return {10 * p.error_rate, p.min_events}; }

}  // namespace threshold

struct Watch {
  Signal signal{};
  Symptom symptom{};
  Direction direction{};
  Threshold (*threshold)(const Parameters&, double line_bps) = nullptr;
};

inline constexpr auto kWatches = std::to_array<Watch>({
    {Signal::ecn_marked_rx, Symptom::marked, Direction::rx, threshold::marks},
    {Signal::cnp_sent, Symptom::marked, Direction::rx, threshold::cnps},
    {Signal::pause_tx_duration, Symptom::pausing, Direction::rx, threshold::pause_time},
    {Signal::pause_tx, Symptom::pausing, Direction::rx, threshold::pause_frames},
    {Signal::cnp_handled, Symptom::throttled, Direction::tx, threshold::cnps},
    {Signal::cnp_ignored, Symptom::ignored, Direction::tx, threshold::cnps},
    {Signal::pause_rx_duration, Symptom::paused, Direction::tx, threshold::pause_time},
    {Signal::pause_rx, Symptom::paused, Direction::tx, threshold::pause_frames},
    {Signal::xmit_wait, Symptom::no_credits, Direction::tx, threshold::credit_waits},
    {Signal::out_of_buffer, Symptom::not_ready, Direction::rx, threshold::errors},
    {Signal::rnr_nak_rx, Symptom::not_ready, Direction::tx, threshold::errors},
    {Signal::out_of_sequence, Symptom::loss, Direction::rx, threshold::errors},
    {Signal::seq_nak_rx, Symptom::loss, Direction::tx, threshold::errors},
    {Signal::implied_nak, Symptom::loss, Direction::tx, threshold::errors},
    {Signal::ack_timeout, Symptom::loss, Direction::tx, threshold::errors},
    {Signal::retransmit, Symptom::loss, Direction::tx, threshold::errors},
    {Signal::rx_discard, Symptom::loss, Direction::rx, threshold::discards},
    {Signal::tx_discard, Symptom::loss, Direction::tx, threshold::discards},
});

/// Null for a signal that makes no episodes.
[[nodiscard]] constexpr const Watch* watch_of(Signal signal) noexcept {
  const auto* watch = std::ranges::find(kWatches, signal, &Watch::signal);
  return watch == kWatches.end() ? nullptr : watch;
}

/// Whether samples of `length` are too long to place something that samples of `other` show.
[[nodiscard]] constexpr bool much_coarser(Nanos length, Nanos other) noexcept { return length / 3 > other; }

/// Whether a port's signal is worth watching. Ethernet has no credits, and where a NIC times its pauses, the number of
/// frames says nothing more.
[[nodiscard]] inline bool applies(Signal signal, const PortInfo& port) noexcept {
  if (signal == Signal::xmit_wait) return port.link_layer != LinkLayer::ethernet;
  if (signal != Signal::pause_tx && signal != Signal::pause_rx) return true;
  const auto& time = port.signals[signal == Signal::pause_tx ? Signal::pause_tx_duration : Signal::pause_rx_duration];
  return !time.present || much_coarser(time.resolution_ns, port.signals[signal].resolution_ns) ||
         port.signals[signal].role != to_string(signal);
}

}  // namespace rdmascope::analysis

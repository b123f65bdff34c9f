#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/model/counter.h"

namespace rdmascope::analysis {

/// What the analysis watches on a port. Each is one role, or a stand-in where that role is absent.
enum class Signal : std::uint8_t {
  rx_bytes,
  tx_bytes,
  rx_packets,
  tx_packets,
  ecn_marked_rx,
  cnp_sent,
  cnp_handled,
  cnp_ignored,
  pause_tx,
  pause_tx_duration,
  pause_rx,
  pause_rx_duration,
  xmit_wait,
  out_of_buffer,
  rnr_nak_rx,
  out_of_sequence,
  seq_nak_rx,
  implied_nak,
  ack_timeout,
  retransmit,
  rx_discard,
  tx_discard,
};

struct SignalDef {
  Signal signal;
  std::array<std::string_view, 3> roles;  ///< The best first. The first is also the signal's name.
  Unit unit;
  std::string_view words;  ///< Follows a number: "CNPs sent".
};

inline constexpr auto kSignals = std::to_array<SignalDef>({
    {Signal::rx_bytes, {"rx_bytes", "wire_rx_bytes"}, Unit::bytes, "received"},
    {Signal::tx_bytes, {"tx_bytes", "wire_tx_bytes"}, Unit::bytes, "sent"},
    {Signal::rx_packets, {"rx_packets"}, Unit::packets, "packets received"},
    {Signal::tx_packets, {"tx_packets"}, Unit::packets, "packets sent"},
    {Signal::ecn_marked_rx, {"ecn_marked_rx"}, Unit::packets, "ECN marks received"},
    {Signal::cnp_sent, {"cnp_sent"}, Unit::packets, "CNPs sent"},
    {Signal::cnp_handled, {"cnp_handled", "cnp_rx"}, Unit::packets, "CNPs handled"},
    {Signal::cnp_ignored, {"cnp_ignored"}, Unit::packets, "CNPs ignored"},
    {Signal::pause_tx, {"pause_tx", "link_pause_tx"}, Unit::packets, "pause frames sent"},
    {Signal::pause_tx_duration, {"pause_tx_duration"}, Unit::seconds, "pausing the switch"},
    {Signal::pause_rx, {"pause_rx", "link_pause_rx"}, Unit::packets, "pause frames received"},
    {Signal::pause_rx_duration, {"pause_rx_duration"}, Unit::seconds, "paused by the switch"},
    {Signal::xmit_wait, {"xmit_wait"}, Unit::ticks, "ticks waiting for credits"},
    {Signal::out_of_buffer, {"out_of_buffer"}, Unit::packets, "out-of-buffer drops"},
    {Signal::rnr_nak_rx, {"rnr_nak_rx"}, Unit::packets, "RNR NAKs received"},
    {Signal::out_of_sequence, {"out_of_sequence"}, Unit::packets, "packets out of sequence"},
    {Signal::seq_nak_rx, {"seq_nak_rx"}, Unit::packets, "sequence NAKs received"},
    {Signal::implied_nak, {"implied_nak"}, Unit::events, "implied NAKs"},
    {Signal::ack_timeout, {"ack_timeout", "retransmit_timeout"}, Unit::events, "ACK timeouts"},
    {Signal::retransmit, {"retransmit"}, Unit::events, "retransmits"},
    {Signal::rx_discard, {"rx_discard", "rx_buffer_discard"}, Unit::packets, "packets discarded on arrival"},
    {Signal::tx_discard, {"tx_discard"}, Unit::packets, "packets discarded unsent"},
});
inline constexpr std::size_t kSignalCount = kSignals.size();

[[nodiscard]] constexpr std::size_t index_of(Signal signal) noexcept { return static_cast<std::size_t>(signal); }
[[nodiscard]] constexpr const SignalDef& definition(Signal signal) noexcept { return kSignals[index_of(signal)]; }
[[nodiscard]] constexpr std::string_view to_string(Signal signal) noexcept { return definition(signal).roles[0]; }

static_assert([] {
  for (std::size_t i = 0; i < kSignalCount; ++i) {
    if (index_of(kSignals[i].signal) != i) return false;
  }
  return true;
}());

/// One T for each signal.
template <class T>
struct PerSignal {
  std::array<T, kSignalCount> items{};

  [[nodiscard]] T& operator[](Signal signal) noexcept { return items[index_of(signal)]; }
  [[nodiscard]] const T& operator[](Signal signal) const noexcept { return items[index_of(signal)]; }
};

using SignalSet = std::bitset<kSignalCount>;

}  // namespace rdmascope::analysis

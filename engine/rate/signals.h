#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/model/counter.h"

namespace rdmascope::rate {

/// What readers watch on a port. Each is one role, or a stand-in where that role is absent.
enum class Signal : std::uint8_t {
  rx_bytes,
  tx_bytes,
  rx_packets,
  tx_packets,
  wire_rx_bytes,
  wire_tx_bytes,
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
  rnr_retry_exceeded,
  out_of_sequence,
  seq_nak_rx,
  implied_nak,
  ack_timeout,
  retransmit,
  duplicate_request,
  retry_exceeded,
  remote_unresponsive,
  rx_discard,
  tx_discard,
  rx_congestion_discard,
  buffer_overrun,
  vl15_drop,
  rx_error,
  icrc_error,
  symbol_error,
  fec_uncorrectable,
  link_recovery,
  link_down,
  pause_storm_error,
  fec_corrected,
};

/// What a signal tells of. From `not_ready` on, they are errors.
enum class Topic : std::uint8_t { traffic, congestion, corrected, not_ready, loss, discard, link_error, flap, storm };

struct SignalDef {
  Signal signal;
  std::array<std::string_view, 2> roles;  ///< Its own, which is also its name, and a stand-in.
  Unit unit;
  Topic topic;

  [[nodiscard]] constexpr bool is_error() const noexcept { return topic >= Topic::not_ready; }
};

inline constexpr auto kSignals = std::to_array<SignalDef>({
    {Signal::rx_bytes, {"rx_bytes", "wire_rx_bytes"}, Unit::bytes, Topic::traffic},
    {Signal::tx_bytes, {"tx_bytes", "wire_tx_bytes"}, Unit::bytes, Topic::traffic},
    {Signal::rx_packets, {"rx_packets"}, Unit::packets, Topic::traffic},
    {Signal::tx_packets, {"tx_packets"}, Unit::packets, Topic::traffic},
    {Signal::wire_rx_bytes, {"wire_rx_bytes"}, Unit::bytes, Topic::traffic},
    {Signal::wire_tx_bytes, {"wire_tx_bytes"}, Unit::bytes, Topic::traffic},
    {Signal::ecn_marked_rx, {"ecn_marked_rx"}, Unit::packets, Topic::congestion},
    {Signal::cnp_sent, {"cnp_sent"}, Unit::packets, Topic::congestion},
    {Signal::cnp_handled, {"cnp_handled", "cnp_rx"}, Unit::packets, Topic::congestion},
    {Signal::cnp_ignored, {"cnp_ignored"}, Unit::packets, Topic::congestion},
    {Signal::pause_tx, {"pause_tx", "link_pause_tx"}, Unit::packets, Topic::congestion},
    {Signal::pause_tx_duration, {"pause_tx_duration"}, Unit::seconds, Topic::congestion},
    {Signal::pause_rx, {"pause_rx", "link_pause_rx"}, Unit::packets, Topic::congestion},
    {Signal::pause_rx_duration, {"pause_rx_duration"}, Unit::seconds, Topic::congestion},
    {Signal::xmit_wait, {"xmit_wait"}, Unit::ticks, Topic::congestion},
    {Signal::out_of_buffer, {"out_of_buffer"}, Unit::packets, Topic::not_ready},
    {Signal::rnr_nak_rx, {"rnr_nak_rx"}, Unit::packets, Topic::not_ready},
    {Signal::rnr_retry_exceeded, {"rnr_retry_exceeded"}, Unit::events, Topic::not_ready},
    {Signal::out_of_sequence, {"out_of_sequence"}, Unit::packets, Topic::loss},
    {Signal::seq_nak_rx, {"seq_nak_rx"}, Unit::packets, Topic::loss},
    {Signal::implied_nak, {"implied_nak"}, Unit::events, Topic::loss},
    {Signal::ack_timeout, {"ack_timeout", "retransmit_timeout"}, Unit::events, Topic::loss},
    {Signal::retransmit, {"retransmit"}, Unit::events, Topic::loss},
    {Signal::duplicate_request, {"duplicate_request"}, Unit::packets, Topic::loss},
    {Signal::retry_exceeded, {"retry_exceeded"}, Unit::events, Topic::loss},
    {Signal::remote_unresponsive, {"remote_unresponsive"}, Unit::events, Topic::loss},
    {Signal::rx_discard, {"rx_discard", "rx_buffer_discard"}, Unit::packets, Topic::discard},
    {Signal::tx_discard, {"tx_discard"}, Unit::packets, Topic::discard},
    {Signal::rx_congestion_discard, {"rx_congestion_discard"}, Unit::packets, Topic::discard},
    {Signal::buffer_overrun, {"buffer_overrun"}, Unit::events, Topic::discard},
    {Signal::vl15_drop, {"vl15_drop"}, Unit::packets, Topic::discard},
    {Signal::rx_error, {"rx_error"}, Unit::packets, Topic::link_error},
    {Signal::icrc_error, {"icrc_error"}, Unit::packets, Topic::link_error},
    {Signal::symbol_error, {"symbol_error"}, Unit::events, Topic::link_error},
    {Signal::fec_uncorrectable, {"fec_uncorrectable"}, Unit::events, Topic::link_error},
    {Signal::link_recovery, {"link_recovery"}, Unit::events, Topic::link_error},
    {Signal::link_down, {"link_down"}, Unit::events, Topic::flap},
    {Signal::pause_storm_error, {"pause_storm_error"}, Unit::events, Topic::storm},
    {Signal::fec_corrected, {"fec_corrected"}, Unit::events, Topic::corrected},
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

}  // namespace rdmascope::rate

#pragma once

#include "engine/model/catalog.h"

namespace rdmascope::catalog {

// Traits that many rows share.
inline constexpr Traits kBytes{.unit = Unit::bytes};
inline constexpr Traits kPackets{.unit = Unit::packets};
inline constexpr Traits kGauge{.gauge = true};
inline constexpr Traits kMicroseconds{.scale = {1, 1'000'000}};
inline constexpr Traits kStandIn{.rank = 1};
inline constexpr Traits k32Bits{.bits = 32};
// The time for which the whole link was paused stands in for the priorities' times.
inline constexpr Traits kLinkPauseMicroseconds{.scale = {1, 1'000'000}, .rank = 1};

inline constexpr Role kRoles[] = {
    // Traffic
    {"rx_bytes", Unit::bytes, true, "RDMA bytes received."},
    {"tx_bytes", Unit::bytes, true, "RDMA bytes sent."},
    {"rx_packets", Unit::packets, false, "RDMA packets received."},
    {"tx_packets", Unit::packets, false, "RDMA packets sent."},
    {"wire_rx_bytes", Unit::bytes, true, "Bytes that the physical port received, RDMA or not."},
    {"wire_tx_bytes", Unit::bytes, true, "Bytes that the physical port sent, RDMA or not."},
    {"wire_rx_packets", Unit::packets, false, "Packets that the physical port received, RDMA or not."},
    {"wire_tx_packets", Unit::packets, false, "Packets that the physical port sent, RDMA or not."},
    // Congestion control
    {"ecn_marked_rx", Unit::packets, true, "Packets that arrived with a congestion mark (ECN CE) from a switch."},
    {"ecn_marked_by_nic", Unit::packets, true, "Received packets that the NIC itself marked as its buffer filled."},
    {"cnp_sent", Unit::packets, true, "Congestion notifications (CNPs) sent, asking a sender to slow down."},
    {"cnp_rx", Unit::packets, true, "CNPs received, whether acted on or not."},
    {"cnp_handled", Unit::packets, true, "CNPs received that made this port slow a flow down."},
    {"cnp_ignored", Unit::packets, true, "CNPs received and not acted on: congestion control is off for them."},
    {"throttled_flows", Unit::flows, true, "Flows that congestion control holds below line rate at this moment."},
    {"device_time", Unit::seconds, true, "The NIC's own clock when it took its congestion counts."},
    {"slow_restart", Unit::events, false, "Times that a flow restarted at a low rate after a loss."},
    {"slow_restart_cnp", Unit::events, false, "CNPs that slow restart generated."},
    {"slow_restart_transition", Unit::events, false, "Times that a flow entered the slow restart state."},
    // Flow control
    {"xmit_wait", Unit::ticks, true, "Ticks during which the port had data to send but could not, as without credits."},
    {"pause_rx", Unit::packets, true, "PFC pause frames received: the peer told this port to stop sending."},
    {"pause_tx", Unit::packets, true, "PFC pause frames sent: this port told its peer to stop sending."},
    {"pause_rx_duration", Unit::seconds, true, "Time for which the peer kept this port paused."},
    {"pause_tx_duration", Unit::seconds, true, "Time for which this port kept its peer paused."},
    {"pause_rx_transition", Unit::events, true, "Times that the peer switched this port between paused and running."},
    {"link_pause_rx", Unit::packets, true, "Pause frames received that stop the whole link."},
    {"link_pause_tx", Unit::packets, true, "Pause frames sent that stop the whole link."},
    {"pause_storm_warning", Unit::events, false, "Times that the port sent pauses for longer than the warning limit."},
    {"pause_storm_error", Unit::events, false, "Times that the port sent pauses for so long that it gave up pausing."},
    {"pcie_stall_read", Unit::percent, false, "Share of the last second in which the NIC's PCIe reads had to wait."},
    {"pcie_stall_write", Unit::percent, false, "Share of the last second in which the NIC's PCIe writes had to wait."},
    {"module_temperature", Unit::unknown, false, "Of the port's transceiver, in degrees Celsius."},
    {"chip_temperature", Unit::unknown, false, "Of the NIC's chip, in degrees Celsius."},
    // Transport
    {"out_of_buffer", Unit::packets, true, "Packets dropped since the application had posted no receive buffer."},
    {"rnr_nak_rx", Unit::packets, true, "Receiver-not-ready NAKs received: the peer had posted no buffer."},
    {"rnr_retry_exceeded", Unit::events, false, "Requests that failed after too many receiver-not-ready NAKs."},
    {"out_of_sequence", Unit::packets, true, "Packets that arrived out of order, usually after a loss."},
    {"duplicate_request", Unit::packets, false, "Requests that arrived a second time."},
    {"seq_nak_rx", Unit::packets, true, "Sequence-error NAKs received: the peer missed a packet."},
    {"implied_nak", Unit::events, false, "Times that a later acknowledgement showed a response to have been lost."},
    {"ack_timeout", Unit::events, true, "Times that an acknowledgement did not come in time."},
    {"retransmit", Unit::events, true, "Retransmissions."},
    {"retransmit_bytes", Unit::bytes, false, "Bytes sent again."},
    {"retransmit_timeout", Unit::events, false, "Times that adaptive retransmission ran into its timeout."},
    {"retry_exceeded", Unit::events, false, "Requests that failed after too many retransmissions."},
    {"remote_unresponsive", Unit::events, false, "Times that a peer stopped answering."},
    {"remote_impaired", Unit::events, false, "Times that a connection was slowed down as impaired."},
    // Drops
    {"rx_discard", Unit::packets, false, "Intact packets that were received and then dropped."},
    {"tx_discard", Unit::packets, false, "Outgoing packets dropped, as when the port was down or congested."},
    {"rx_buffer_discard", Unit::packets, false, "Received packets dropped since the NIC's buffer was full."},
    {"rx_congestion_discard", Unit::packets, false, "Received packets dropped early as the NIC's buffer filled."},
    {"rx_rate_limit_drop", Unit::packets, false, "Received packets dropped by a rate limit."},
    {"tx_rate_limit_drop", Unit::packets, false, "Outgoing packets dropped by a rate limit."},
    {"vl15_drop", Unit::packets, false, "Subnet management packets dropped for lack of buffers."},
    // The link
    {"rx_error", Unit::packets, false, "Packets that arrived damaged."},
    {"icrc_error", Unit::packets, false, "RoCE packets whose end-to-end checksum (ICRC) was wrong."},
    {"symbol_error", Unit::events, false, "Minor errors on the link's physical lanes."},
    {"fec_corrected", Unit::events, false, "Blocks with errors that forward error correction (FEC) corrected."},
    {"fec_uncorrectable", Unit::events, false,
     "Blocks with more errors than FEC could correct: their packets are lost."},
    {"corrected_bits", Unit::events, false, "Received bits that FEC corrected."},
    {"phy_rx_bytes", Unit::bytes, false, "All that the link's lanes received, idle or not: the base of error rates."},
    {"link_recovery", Unit::events, false, "Times that the link retrained after errors and stayed up."},
    {"link_down", Unit::events, false, "Times that the link went down."},
    {"buffer_overrun", Unit::events, false, "Times that the receive buffer overran in several periods in a row."},
};

}  // namespace rdmascope::catalog

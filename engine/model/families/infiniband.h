#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

// Traffic is 64 bits wide in PortCountersExtended. A source that reads it from PortCounters narrows it to 32.
inline constexpr Row kPma[] = {
    {"port_xmit_data", "tx_bytes", "Data sent, in 4-byte words at any link width.", {.scale = {4, 1}, .rank = 1}},
    {"port_rcv_data", "rx_bytes", "Data received, in 4-byte words at any link width.", {.scale = {4, 1}, .rank = 1}},
    {"port_xmit_packets", "tx_packets", "", kStandIn},
    {"port_rcv_packets", "rx_packets", "", kStandIn},
    {"unicast_xmit_packets", "", "Unicast packets sent.", kPackets},
    {"unicast_rcv_packets", "", "Unicast packets received.", kPackets},
    {"multicast_xmit_packets", "", "Multicast packets sent.", kPackets},
    {"multicast_rcv_packets", "", "Multicast packets received.", kPackets},
    {"port_xmit_wait", "xmit_wait", "", {.bits = 32}},
    {"symbol_error", "symbol_error", "", {.bits = 16}},
    {"link_error_recovery", "link_recovery", "", {.bits = 8}},
    {"link_downed", "link_down", "", {.bits = 8}},
    {"port_rcv_errors", "rx_error", "", {.bits = 16}},
    {"port_rcv_remote_physical_errors",
     "",
     "Packets that an earlier hop had marked as bad.",
     {.unit = Unit::packets, .bits = 16}},
    {"port_rcv_switch_relay_errors",
     "",
     "Packets that a switch could not forward.",
     {.unit = Unit::packets, .bits = 16}},
    {"port_xmit_discards", "tx_discard", "", {.bits = 16}},
    {"port_xmit_constraint_errors",
     "",
     "Outgoing packets that a partition or raw filter stopped.",
     {.unit = Unit::packets, .bits = 8}},
    {"port_rcv_constraint_errors",
     "",
     "Received packets that a partition or raw filter stopped.",
     {.unit = Unit::packets, .bits = 8}},
    {"local_link_integrity_errors", "", "Times that physical errors passed the port's threshold.", {.bits = 4}},
    {"excessive_buffer_overrun_errors", "buffer_overrun", "", {.bits = 4}},
    {"QP1_dropped", "", "General management packets dropped for lack of buffers.", {.unit = Unit::packets, .bits = 16}},
    {"VL15_dropped", "vl15_drop", "", {.bits = 16}},
    // counters_ext/ of older vendor stacks. They come first, since the files beside them are then 32 bits wide.
    {"port_xmit_data_64", "tx_bytes", "Data sent, in 4-byte words at any link width.", {.scale = {4, 1}}},
    {"port_rcv_data_64", "rx_bytes", "Data received, in 4-byte words at any link width.", {.scale = {4, 1}}},
    {"port_xmit_packets_64", "tx_packets"},
    {"port_rcv_packets_64", "rx_packets"},
    {"port_unicast_xmit_packets", "", "Unicast packets sent.", kPackets},
    {"port_unicast_rcv_packets", "", "Unicast packets received.", kPackets},
    {"port_multicast_xmit_packets", "", "Multicast packets sent.", kPackets},
    {"port_multicast_rcv_packets", "", "Multicast packets received.", kPackets},
};

/// A driver that answers PMA queries itself makes every file, and leaves at 0 the fields that it has no count for.
struct PartialPma {
  std::string_view family;
  const char* filled;  ///< The fields that it does fill, as globs between spaces.
  std::optional<LinkLayer> only_on;
  bool only_if_virtual = false;
  std::uint32_t bytes_in_a_word = 4;
};

inline constexpr PartialPma kPartialPmas[] = {
    {"bnxt_re", "*_data port_*_packets unicast_* port_rcv_errors port_xmit_discards *_constraint_errors"},
    {"mlx4", "*_data* port_*_packets*", LinkLayer::ethernet},
    // The other fields come from the same port register as the netdev's *_phy statistics.
    {.family = "mlx5", .filled = "*_data* *_packets*", .only_on = LinkLayer::ethernet, .only_if_virtual = true},
    {"ocrdma", "*_data port_*_packets"},
    {"rxe", "*_data port_*_packets link_downed"},
    // Omni-Path's data counters count flits.
    {.family = "hfi1", .filled = "*_data port_*_packets multicast_* link_* *_errors *_discards", .bytes_in_a_word = 8},
};

}  // namespace rdmascope::catalog

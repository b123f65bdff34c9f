#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

// The whole adapter's offloaded TCP, which carries iWARP.
inline constexpr Row kCxgb4[] = {
    {"ip4InSegs", "rx_packets", "TCP segments received over IPv4."},
    {"ip6InSegs", "rx_packets", "TCP segments received over IPv6."},
    {"ip4OutSegs", "tx_packets", "TCP segments sent over IPv4."},
    {"ip6OutSegs", "tx_packets", "TCP segments sent over IPv6."},
    {"ip4RetransSegs", "retransmit", "TCP segments sent again over IPv4."},
    {"ip6RetransSegs", "retransmit", "TCP segments sent again over IPv6."},
    {"ip4OutRsts", "", "TCP resets sent over IPv4.", k32Bits},
    {"ip6OutRsts", "", "TCP resets sent over IPv6.", k32Bits},
};

inline constexpr Row kCxgb4Netdev[] = {
    {"rx_ppp{p}_frames", "pause_rx"},
    {"tx_ppp{p}_frames", "pause_tx"},
    {"rx_pause_frames", "link_pause_rx"},
    {"tx_pause_frames", "link_pause_tx"},
    {"rx_octets_ok", "wire_rx_bytes"},
    {"tx_octets_ok", "wire_tx_bytes"},
    {"rx_frames_ok", "wire_rx_packets"},
    {"tx_frames_ok", "wire_tx_packets"},
    {"rx_fcs_errors", "rx_error", "Packets received with a wrong checksum."},
    {"rx_symbol_errors", "symbol_error"},
    {"rx_bg*_frames_dropped", "rx_buffer_discard"},
    {"tx_frames_dropped", "tx_discard"},
};

}  // namespace rdmascope::catalog

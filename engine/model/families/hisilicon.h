#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

inline constexpr Row kHns[] = {
    {"tx_cnp_pkt", "cnp_sent"},
    {"rx_cnp_pkt", "cnp_handled"},
    {"rx_pkt", "rx_packets"},
    {"tx_pkt", "tx_packets"},
    {"rx_err_pkt", "rx_discard", "Received packets that the RoCE engine rejected."},
    {"tx_err_pkt", "tx_discard", "Packets that could not be sent."},
    {"rx_*_pkt", "", "Packets received by queue pairs of this type.", kPackets},
    {"tx_*_pkt", "", "Packets sent by queue pairs of this type.", kPackets},
};

inline constexpr Row kHns3[] = {
    {"mac_rx_pfc_pri{p}_pkt_num", "pause_rx"},
    {"mac_tx_pfc_pri{p}_pkt_num", "pause_tx"},
    {"mac_rx_pfc_pkt_num", "pause_rx", "", kStandIn},
    {"mac_tx_pfc_pkt_num", "pause_tx", "", kStandIn},
    {"mac_rx_mac_pause_num", "link_pause_rx"},
    {"mac_tx_mac_pause_num", "link_pause_tx"},
    {"mac_rx_total_oct_num", "wire_rx_bytes"},
    {"mac_tx_total_oct_num", "wire_tx_bytes"},
    {"mac_rx_total_pkt_num", "wire_rx_packets"},
    {"mac_tx_total_pkt_num", "wire_tx_packets"},
    {"mac_rx_fcs_err_pkt_num", "rx_error", "Packets received with a wrong checksum."},
    {"mac_*_xoff_time", "", "Time spent paused, in a unit that the driver does not give."},
};

}  // namespace rdmascope::catalog

#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

// The firmware supplies these names, and a width for each that the kernel does not pass on. Its published table has 64
// bits throughout.
inline constexpr Row kIonic[] = {
    {"rx_rdma_ecn_pkts", "ecn_marked_rx"},
    {"tx_rdma_cnp_pkts", "cnp_sent"},
    {"rx_rdma_cnp_pkts", "cnp_handled"},
    {"rx_rdma_ucast_bytes", "rx_bytes", "Unicast RDMA bytes received."},
    {"tx_rdma_ucast_bytes", "tx_bytes", "Unicast RDMA bytes sent."},
    {"rx_rdma_mcast_bytes", "rx_bytes", "Multicast RDMA bytes received."},
    {"tx_rdma_mcast_bytes", "tx_bytes", "Multicast RDMA bytes sent."},
    {"rx_rdma_ucast_pkts", "rx_packets", "Unicast RDMA packets received."},
    {"tx_rdma_ucast_pkts", "tx_packets", "Unicast RDMA packets sent."},
    {"rx_rdma_mcast_pkts", "rx_packets", "Multicast RDMA packets received."},
    {"tx_rdma_mcast_pkts", "tx_packets", "Multicast RDMA packets sent."},
    {"rx_rdma_mtu_discard_pkts", "rx_discard", "Packets dropped since they were longer than the MTU."},
    {"tx_rdma_retx_pkts", "retransmit"},
    {"tx_rdma_retx_bytes", "retransmit_bytes"},
    {"tx_rdma_ack_timeout", "ack_timeout"},
    {"req_rx_pkt_seq_err", "seq_nak_rx"},
    {"req_rx_impl_nak_seq_err", "implied_nak"},
    {"req_rx_rnr_retry_err", "rnr_nak_rx"},
    {"req_tx_retry_excd_err", "retry_exceeded"},
    {"resp_rx_outouf_seq", "out_of_sequence"},
    {"resp_rx_outof_buf", "out_of_buffer"},
    {"resp_rx_dup_request", "duplicate_request"},
    {"resp_tx_pkt_seq_err", "out_of_sequence", "Sequence-error NAKs sent.", kStandIn},
    {"resp_tx_rnr_retry_err", "out_of_buffer", "Receiver-not-ready NAKs sent.", kStandIn},
    {"req_rx_dup_response", "", "Responses that arrived a second time.", kPackets},
    {"*_ccl_cts_bytes", "", "Bytes of the collective library's clear-to-send messages.", kBytes},
    {"*_ccl_cts_retx_bytes", "", "Bytes of clear-to-send messages that were sent again.", kBytes},
    {"*_ccl_cts_pkts", "", "The collective library's clear-to-send messages.", kPackets},
    {"*_ccl_cts_retx_pkts", "", "Clear-to-send messages that were sent again.", kPackets},
};

// The pause times have no role, since nobody has confirmed what they measure.
inline constexpr Row kIonicNetdev[] = {
    {"frames_rx_pripause", "pause_rx"},
    {"frames_tx_pripause", "pause_tx"},
    {"frames_rx_pause", "link_pause_rx"},
    {"frames_tx_pause", "link_pause_tx"},
    {"octets_rx_all", "wire_rx_bytes"},
    {"octets_tx_total", "wire_tx_bytes"},
    {"frames_rx_all", "wire_rx_packets"},
    {"frames_tx_all", "wire_tx_packets"},
    {"frames_rx_bad_fcs", "rx_error", "Packets received with a wrong checksum."},
    {"frames_rx_dropped", "rx_discard"},
    {"hw_rx_dropped", "rx_discard", "Received packets that this function dropped.", kStandIn},
    {"hw_tx_dropped", "tx_discard", "Outgoing packets that this function dropped."},
    {"frames_rx_pri_{p}", "", "Packets that the physical port received at this priority.", kPackets},
    {"frames_tx_pri_{p}", "", "Packets that the physical port sent at this priority.", kPackets},
    {"*_1us_count", "", "By its name, microseconds of pause. Unconfirmed."},
};

}  // namespace rdmascope::catalog

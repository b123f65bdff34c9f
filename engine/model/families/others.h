#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

inline constexpr Row kEfa[] = {
    {"rx_bytes", "rx_bytes"},
    {"tx_bytes", "tx_bytes"},
    {"rx_pkts", "rx_packets"},
    {"tx_pkts", "tx_packets"},
    {"rx_drops", "rx_discard"},
    {"retrans_pkts", "retransmit"},
    {"retrans_bytes", "retransmit_bytes"},
    {"retrans_timeout_events", "ack_timeout"},
    {"unresponsive_remote_events", "remote_unresponsive"},
    {"impaired_remote_conn_events", "remote_impaired"},
    {"send_bytes", "", "Bytes sent by send requests.", kBytes},
    {"send_wrs", "", "Send requests completed."},
    {"recv_bytes", "", "Bytes received by receive requests.", kBytes},
    {"recv_wrs", "", "Receive requests completed."},
    {"rdma_read_bytes", "", "Bytes fetched by RDMA reads.", kBytes},
    {"rdma_read_resp_bytes", "", "Bytes sent in answer to peers' RDMA reads.", kBytes},
    {"rdma_read_wrs", "", "RDMA reads completed."},
    {"rdma_read_wr_err", "", "RDMA reads that failed."},
    {"rdma_write_bytes", "", "Bytes sent by RDMA writes.", kBytes},
    {"rdma_write_recv_bytes", "", "Bytes received from peers' RDMA writes.", kBytes},
    {"rdma_write_wrs", "", "RDMA writes completed."},
    {"rdma_write_wr_err", "", "RDMA writes that failed."},
};

inline constexpr Row kErdma[] = {
    {"rx_bytes_cnt", "rx_bytes"},
    {"tx_bytes_cnt", "tx_bytes"},
    {"rx_packets_cnt", "rx_packets"},
    {"tx_packets_cnt", "tx_packets"},
    {"rx_bps_limit_drop_cnt", "rx_rate_limit_drop", "Received packets dropped by the limit on bits a second."},
    {"tx_bps_limit_drop_cnt", "tx_rate_limit_drop", "Outgoing packets dropped by the limit on bits a second."},
    {"rx_pps_limit_drop_cnt", "rx_rate_limit_drop", "Received packets dropped by the limit on packets a second."},
    {"tx_pps_limit_drop_cnt", "tx_rate_limit_drop", "Outgoing packets dropped by the limit on packets a second."},
    // As the vendor's own driver names them.
    {"hw_rx_bytes_cnt", "rx_bytes", "", kStandIn},
    {"hw_tx_bytes_cnt", "tx_bytes", "", kStandIn},
    {"hw_rx_packets_cnt", "rx_packets", "", kStandIn},
    {"hw_tx_packets_cnt", "tx_packets", "", kStandIn},
};

inline constexpr Row kHns[] = {
    {"tx_cnp_pkt", "cnp_sent"},
    {"rx_cnp_pkt", "cnp_handled"},
    {"rx_pkt", "rx_packets"},
    {"tx_pkt", "tx_packets"},
};

inline constexpr Row kIonic[] = {
    {"rx_rdma_ecn_pkts", "ecn_marked_rx"},      {"tx_rdma_cnp_pkts", "cnp_sent"},
    {"rx_rdma_cnp_pkts", "cnp_handled"},        {"rx_rdma_ucast_bytes", "rx_bytes"},
    {"tx_rdma_ucast_bytes", "tx_bytes"},        {"rx_rdma_ucast_pkts", "rx_packets"},
    {"tx_rdma_ucast_pkts", "tx_packets"},       {"tx_rdma_retx_pkts", "retransmit"},
    {"tx_rdma_retx_bytes", "retransmit_bytes"}, {"tx_rdma_ack_timeout", "ack_timeout"},
    {"req_rx_pkt_seq_err", "seq_nak_rx"},       {"req_rx_impl_nak_seq_err", "implied_nak"},
    {"req_rx_rnr_retry_err", "rnr_nak_rx"},     {"resp_rx_outouf_seq", "out_of_sequence"},
    {"resp_rx_outof_buf", "out_of_buffer"},     {"req_tx_retry_excd_err", "retry_exceeded"},
};

inline constexpr Row kRxe[] = {
    {"rcvd_pkts", "rx_packets"},
    {"sent_pkts", "tx_packets"},
    {"duplicate_request", "duplicate_request"},
    {"out_of_seq_request", "out_of_sequence"},
    {"rcvd_rnr_err", "rnr_nak_rx"},
    {"send_rnr_err", "out_of_buffer"},
    {"rcvd_seq_err", "seq_nak_rx"},
    {"completer_retry_err", "retransmit"},
    {"retry_exceeded_err", "retry_exceeded"},
    {"retry_rnr_exceeded_err", "rnr_retry_exceeded"},
    {"link_downed", "link_down"},
    {"ack_deferred", "", "Acknowledgements whose handling was put off."},
    {"rdma_recvs", "", "Send messages received."},
    {"rdma_sends", "", "Send messages completed."},
    {"send_err", "", "Packets that the network stack would not take.", kPackets},
};

}  // namespace rdmascope::catalog

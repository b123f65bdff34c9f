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
    {"rx_disable_drop_cnt", "rx_discard", "Received packets dropped while RDMA was disabled."},
    {"tx_disable_drop_cnt", "tx_discard", "Outgoing packets dropped while RDMA was disabled."},
    // As the vendor's own driver names them.
    {"hw_rx_bytes_cnt", "rx_bytes", "", kStandIn},
    {"hw_tx_bytes_cnt", "tx_bytes", "", kStandIn},
    {"hw_rx_packets_cnt", "rx_packets", "", kStandIn},
    {"hw_tx_packets_cnt", "tx_packets", "", kStandIn},
    {"hw_rx_bps_limit_drop_cnt", "rx_rate_limit_drop", "", kStandIn},
    {"hw_bps_limit_drop_cnt", "tx_rate_limit_drop", "", kStandIn},
    {"hw_rx_pps_limit_drop_cnt", "rx_rate_limit_drop", "", kStandIn},
    {"hw_pps_limit_drop_cnt", "tx_rate_limit_drop", "", kStandIn},
    {"hw_rx_disable_drop_cnt", "rx_discard", "", kStandIn},
    {"hw_disable_drop_cnt", "tx_discard", "", kStandIn},
};

// qedr, the RDMA driver, has no counters.
inline constexpr Row kQede[] = {
    {"rx_pfc_frames", "pause_rx"},
    {"tx_pfc_frames", "pause_tx"},
    {"rx_pause_frames", "link_pause_rx"},
    {"tx_pause_frames", "link_pause_tx"},
    {"rx_crc_errors", "rx_error", "Packets received with a wrong checksum."},
    {"brb_discards", "rx_buffer_discard"},
    {"tx_err_drop_pkts", "tx_discard"},
};

// ocrdma, the RDMA driver, has only the PMA's traffic counters.
inline constexpr Row kBe2net[] = {
    {"rx_priority_pause_frames", "pause_rx"},
    {"tx_priority_pauseframes", "pause_tx"},
    {"rx_pause_frames", "link_pause_rx"},
    {"tx_pauseframes", "link_pause_tx"},
    {"rx_crc_errors", "rx_error", "Packets received with a wrong checksum."},
    {"rx_drops_no_pbuf", "rx_buffer_discard"},
    {"roce_drops_crc", "icrc_error"},
};

inline constexpr Row kRxe[] = {
    {"rcvd_bytes", "rx_bytes"},
    {"sent_bytes", "tx_bytes"},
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
    {"send_err", "tx_discard", "Packets that the network stack would not take."},
};

}  // namespace rdmascope::catalog

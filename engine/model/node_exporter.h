#pragma once

#include <string_view>

namespace rdmascope {

/// What Prometheus's node_exporter calls one of the kernel's counters. It gives data in bytes, not in words.
struct NodeMetric {
  std::string_view counter;
  std::string_view metric;
};

inline constexpr NodeMetric kNodeMetrics[] = {
    // counters/
    {"port_rcv_data", "node_infiniband_port_data_received_bytes_total"},
    {"port_xmit_data", "node_infiniband_port_data_transmitted_bytes_total"},
    {"port_rcv_packets", "node_infiniband_port_packets_received_total"},
    {"port_xmit_packets", "node_infiniband_port_packets_transmitted_total"},
    {"unicast_rcv_packets", "node_infiniband_unicast_packets_received_total"},
    {"unicast_xmit_packets", "node_infiniband_unicast_packets_transmitted_total"},
    {"multicast_rcv_packets", "node_infiniband_multicast_packets_received_total"},
    {"multicast_xmit_packets", "node_infiniband_multicast_packets_transmitted_total"},
    {"port_xmit_wait", "node_infiniband_port_transmit_wait_total"},
    {"port_rcv_discards", "node_infiniband_port_discards_received_total"},
    {"port_xmit_discards", "node_infiniband_port_discards_transmitted_total"},
    {"port_rcv_errors", "node_infiniband_port_errors_received_total"},
    {"port_rcv_constraint_errors", "node_infiniband_port_constraint_errors_received_total"},
    {"port_xmit_constraint_errors", "node_infiniband_port_constraint_errors_transmitted_total"},
    {"port_rcv_remote_physical_errors", "node_infiniband_port_receive_remote_physical_errors_total"},
    {"port_rcv_switch_relay_errors", "node_infiniband_port_receive_switch_relay_errors_total"},
    {"excessive_buffer_overrun_errors", "node_infiniband_excessive_buffer_overrun_errors_total"},
    {"link_downed", "node_infiniband_link_downed_total"},
    {"link_error_recovery", "node_infiniband_link_error_recovery_total"},
    {"local_link_integrity_errors", "node_infiniband_local_link_integrity_errors_total"},
    {"symbol_error", "node_infiniband_symbol_error_total"},
    {"VL15_dropped", "node_infiniband_vl15_dropped_total"},
    // counters_ext/
    {"port_rcv_data_64", "node_infiniband_legacy_data_received_bytes_total"},
    {"port_xmit_data_64", "node_infiniband_legacy_data_transmitted_bytes_total"},
    {"port_rcv_packets_64", "node_infiniband_legacy_packets_received_total"},
    {"port_xmit_packets_64", "node_infiniband_legacy_packets_transmitted_total"},
    {"port_unicast_rcv_packets", "node_infiniband_legacy_unicast_packets_received_total"},
    {"port_unicast_xmit_packets", "node_infiniband_legacy_unicast_packets_transmitted_total"},
    {"port_multicast_rcv_packets", "node_infiniband_legacy_multicast_packets_received_total"},
    {"port_multicast_xmit_packets", "node_infiniband_legacy_multicast_packets_transmitted_total"},
    // hw_counters/
    {"np_cnp_sent", "node_infiniband_np_cnp_packets_sent_total"},
    {"np_ecn_marked_roce_packets", "node_infiniband_np_ecn_marked_roce_packets_received_total"},
    {"rp_cnp_handled", "node_infiniband_rp_cnp_packets_handled_total"},
    {"rp_cnp_ignored", "node_infiniband_rp_cnp_ignored_packets_received_total"},
    {"duplicate_request", "node_infiniband_duplicate_requests_packets_total"},
    {"implied_nak_seq_err", "node_infiniband_implied_nak_seq_errors_total"},
    {"local_ack_timeout_err", "node_infiniband_local_ack_timeout_errors_total"},
    {"out_of_buffer", "node_infiniband_out_of_buffer_drops_total"},
    {"out_of_sequence", "node_infiniband_out_of_sequence_packets_received_total"},
    {"packet_seq_err", "node_infiniband_packet_sequence_errors_total"},
    {"req_cqe_error", "node_infiniband_req_cqes_errors_total"},
    {"req_cqe_flush_error", "node_infiniband_req_cqes_flush_errors_total"},
    {"req_remote_access_errors", "node_infiniband_req_remote_access_errors_total"},
    {"req_remote_invalid_request", "node_infiniband_req_remote_invalid_request_errors_total"},
    {"resp_cqe_error", "node_infiniband_resp_cqes_errors_total"},
    {"resp_cqe_flush_error", "node_infiniband_resp_cqes_flush_errors_total"},
    {"resp_local_length_error", "node_infiniband_resp_local_length_errors_total"},
    {"resp_remote_access_errors", "node_infiniband_resp_remote_access_errors_total"},
    {"rnr_nak_retry_err", "node_infiniband_rnr_nak_retry_packets_received_total"},
    {"roce_adp_retrans", "node_infiniband_roce_adp_retransmits_total"},
    {"roce_adp_retrans_to", "node_infiniband_roce_adp_retransmits_timeout_total"},
    {"roce_slow_restart", "node_infiniband_roce_slow_restart_used_total"},
    {"roce_slow_restart_cnps", "node_infiniband_roce_slow_restart_cnps_total"},
    {"roce_slow_restart_trans", "node_infiniband_roce_slow_restart_total"},
    {"rx_atomic_requests", "node_infiniband_rx_atomic_requests_total"},
    {"rx_dct_connect", "node_infiniband_rx_dct_connect_requests_total"},
    {"rx_icrc_encapsulated", "node_infiniband_rx_icrc_encapsulated_errors_total"},
    {"rx_read_requests", "node_infiniband_rx_read_requests_total"},
    {"rx_write_requests", "node_infiniband_rx_write_requests_total"},
};

}  // namespace rdmascope

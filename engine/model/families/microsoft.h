#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

inline constexpr Row kMana[] = {
    {"rx_bytes", "rx_bytes"},
    {"tx_bytes", "tx_bytes"},
    {"rx_packets", "rx_packets"},
    {"tx_packets", "tx_packets"},
    {"received_cnps", "cnp_handled"},
    {"requester_timeout", "ack_timeout"},
    {"requester_oos_nak", "seq_nak_rx"},
    {"requester_rnr_nak", "rnr_nak_rx"},
    {"requester_implicit_nak", "implied_nak"},
    {"requester_retries_exceeded", "retry_exceeded"},
    {"requester_rnr_nak_retries_exceeded", "rnr_retry_exceeded"},
    {"responder_rnr_nak", "out_of_buffer", "Receiver-not-ready NAKs sent."},
    {"responder_oos", "out_of_sequence"},
    {"responder_dup_request", "duplicate_request"},
    {"dup_rx_requests", "duplicate_request", "", kStandIn},
    {"current_rate", "", "The rate that congestion control allows now, in the firmware's own unit.", kGauge},
    // The driver does not say whether these two can fall. A gauge shows the reading, which is right either way.
    {"num_qps_congested", "", "Queue pairs that congestion control has slowed down.", kGauge},
    {"num_qps_recovered", "", "Queue pairs that have returned to their full rate.", kGauge},
    {"rate_inc_events", "", "Times that congestion control raised a rate."},
    // The device's own.
    {"received_ecns", "ecn_marked_rx"},
    {"sent_cnps", "cnp_sent"},
    {"received_cnp_count", "cnp_rx"},
    {"qp_congested_events", "", "Times that a queue pair was slowed down."},
    {"qp_recovered_events", "", "Times that a queue pair returned to its full rate."},
};

// The digit in these names is a traffic class.
inline constexpr Row kManaNetdev[] = {
    {"hc_tc{p}_rx_pause_phy", "pause_rx"},
    {"hc_tc{p}_tx_pause_phy", "pause_tx"},
    {"hc_tc*_rx_byte_phy", "wire_rx_bytes", "Bytes that the physical port received in this traffic class."},
    {"hc_tc*_tx_byte_phy", "wire_tx_bytes", "Bytes that the physical port sent in this traffic class."},
    {"hc_tc*_rx_pkt_phy", "wire_rx_packets", "Packets that the physical port received in this traffic class."},
    {"hc_tc*_tx_pkt_phy", "wire_tx_packets", "Packets that the physical port sent in this traffic class."},
    {"hc_rx_pkt_drop_phy", "rx_discard"},
    {"hc_tx_pkt_drop_phy", "tx_discard"},
};

}  // namespace rdmascope::catalog

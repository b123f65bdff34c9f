#pragma once

#include "engine/model/families/common.h"

namespace rdmascope::catalog {

// The firmware copies these to the host once a second, so the ones that it is asked for come first.
inline constexpr Traits kCopiedEachSecond{.rank = 2, .refresh_ns = kSecond};
// Some drivers show a counter under mlx5's name, instead of or beside its own.
inline constexpr Traits kBorrowed{.rank = 1, .borrowed = true};

inline constexpr Row kBnxtRe[] = {
    {"rx_ecn_marked_pkts", "ecn_marked_rx"},
    {"tx_cnp_pkts", "cnp_sent"},
    {"np_cnp_pkts", "cnp_sent", "", {.rank = 2}},
    {"rx_cnp_pkts", "cnp_handled"},
    {"rx_roce_only_bytes", "rx_bytes"},
    {"tx_roce_only_bytes", "tx_bytes"},
    {"rx_roce_only_pkts", "rx_packets"},
    {"tx_roce_only_pkts", "tx_packets"},
    {"rx_bytes", "rx_bytes", "", kCopiedEachSecond},
    {"tx_bytes", "tx_bytes", "", kCopiedEachSecond},
    {"rx_pkts", "rx_packets", "", kCopiedEachSecond},
    {"tx_pkts", "tx_packets", "", kCopiedEachSecond},
    {"rx_roce_discards", "rx_discard", "", kCopiedEachSecond},
    {"tx_roce_discards", "tx_discard", "", kCopiedEachSecond},
    {"rx_roce_errors", "rx_error", "", kCopiedEachSecond},
    {"tx_roce_errors", "", "Packets that could not be sent.", {.unit = Unit::packets, .refresh_ns = kSecond}},
    {"recoverable_errors", "", "Errors that the transport recovered from.", {.refresh_ns = kSecond}},
    {"rx_roce_good_bytes", "", "Bytes of intact RoCE packets received.", kBytes},
    {"rx_roce_good_pkts", "", "Intact RoCE packets received.", kPackets},
    {"rx_out_of_buffer", "out_of_buffer"},
    {"oos_drop_count", "out_of_sequence"},
    {"to_retransmits", "ack_timeout"},
    {"seq_err_naks_rcvd", "seq_nak_rx"},
    {"rnr_naks_rcvd", "rnr_nak_rx"},
    {"missing_resp", "implied_nak"},
    {"dup_req", "duplicate_request"},
    {"max_retry_exceeded", "retry_exceeded"},
    {"res_*", "", "Responder errors of the kind that the name abbreviates."},
    {"active_*", "", "Objects of this kind that exist now.", kGauge},
    {"watermark_*", "", "The most objects of this kind that have existed at once.", kGauge},
    {"db_fifo_register", "", "The register that holds the doorbell FIFO's depth.", kGauge},
    {"np_ecn_marked_roce_packets", "ecn_marked_rx", "", kBorrowed},
    {"np_cnp_sent", "cnp_sent", "", kBorrowed},
    {"rp_cnp_handled", "cnp_handled", "", kBorrowed},
    {"rp_cnp_ignored", "cnp_ignored", "", kBorrowed},
    {"out_of_buffer", "out_of_buffer", "", kBorrowed},
    {"out_of_sequence", "out_of_sequence", "", kBorrowed},
    {"local_ack_timeout_err", "ack_timeout", "", kBorrowed},
    {"packet_seq_err", "seq_nak_rx", "", kBorrowed},
    {"rnr_nak_retry_err", "rnr_nak_rx", "", kBorrowed},
    {"implied_nak_seq_err", "implied_nak", "", kBorrowed},
    {"duplicate_request", "duplicate_request", "", kBorrowed},
    {"roce_adp_retrans", "retransmit", "", kBorrowed},
    {"roce_adp_retrans_to", "retransmit_timeout", "", kBorrowed},
    {"roce_slow_restart", "slow_restart", "", kBorrowed},
    {"roce_slow_restart_cnps", "slow_restart_cnp", "", kBorrowed},
    {"roce_slow_restart_trans", "slow_restart_transition", "", kBorrowed},
    {"rx_icrc_encapsulated", "icrc_error", "", kBorrowed},
    {"req_transport_retries_exceeded", "retry_exceeded", "", kBorrowed},
    {"req_rnr_retries_exceeded", "rnr_retry_exceeded", "", kBorrowed},
};

inline constexpr Row kBnxtEn[] = {
    {"rx_pfc_ena_frames_pri{p}", "pause_rx"},
    {"tx_pfc_ena_frames_pri{p}", "pause_tx"},
    {"pfc_pri{p}_rx_duration_us", "pause_rx_duration", "", kMicroseconds},
    {"pfc_pri{p}_tx_duration_us", "pause_tx_duration", "", kMicroseconds},
    {"pfc_pri{p}_rx_transitions", "pause_rx_transition"},
    {"rx_pfc_frames", "pause_rx", "", kStandIn},
    {"tx_pfc_frames", "pause_tx", "", kStandIn},
    {"rx_pause_frames", "link_pause_rx"},
    {"tx_pause_frames", "link_pause_tx"},
    {"rx_bytes", "wire_rx_bytes"},
    {"tx_bytes", "wire_tx_bytes"},
    {"rx_total_frames", "wire_rx_packets"},
    {"tx_total_frames", "wire_tx_packets"},
    {"rx_stat_discard", "rx_discard"},
    {"tx_stat_discard", "tx_discard"},
    {"rx_discard_packets_cos*", "rx_buffer_discard", "Received packets dropped in this class of service."},
    {"rx_fcs_err_frames", "rx_error", "Packets received with a wrong checksum."},
    {"rx_pcs_symbol_err", "symbol_error"},
    {"rx_corrected_bits", "corrected_bits"},
    {"rx_fec_corrected_blocks", "fec_corrected"},
    {"rx_fec_uncorrectable_blocks", "fec_uncorrectable"},
    {"rx_bits", "phy_rx_bytes", "Bits that the link's lanes received.", {.scale = {1, 8}}},
    {"link_down_events", "link_down"},
};

}  // namespace rdmascope::catalog

#pragma once

#include <span>
#include <string_view>

#include "pmd/mlx5/commands.h"

/// Where things are in the firmware's replies, counted from the start of the mailbox.
namespace rdmascope::pmd::mlx5 {

struct Row {
  std::string_view name;  ///< The kernel's, else the field's. "{}" stands for the priority.
  Field field;
};

// QUERY_HCA_CAP
inline constexpr Field kCanAccessRegisters{338, 1};  // access_register_user
inline constexpr Field kCanQueryCongestion{481, 1};  // cc_query_allowed
inline constexpr Field kCanQueryVport{513, 1};       // vport_counters
inline constexpr Field kOwnPorts{568, 8};            // num_ports
inline constexpr Field kNativePort{1672, 8};         // native_port_num
inline constexpr Field kJoinedPorts{1680, 8};        // num_vhca_ports

// QUERY_LAG
inline constexpr Field kLagState{93, 3};

// QUERY_CONG_STATUS
inline constexpr Field kCongestionEnabled{96, 1};

// QUERY_CONG_STATISTICS
inline constexpr Row kCongestionCounters[] = {
    {"rp_cur_flows", {128, 32}},
    {"rp_cnp_ignored", {192, 64}},
    {"rp_cnp_handled", {256, 64}},
    {"time_stamp", {576, 64}},
    {"np_ecn_marked_roce_packets", {672, 64}},
    {"np_cnp_sent", {736, 64}},
};

// QUERY_VPORT_COUNTER
inline constexpr Row kRdmaTrafficCounters[] = {
    {"rx_vport_rdma_unicast_packets", {384, 64}},   {"rx_vport_rdma_unicast_bytes", {448, 64}},
    {"tx_vport_rdma_unicast_packets", {512, 64}},   {"tx_vport_rdma_unicast_bytes", {576, 64}},
    {"rx_vport_rdma_multicast_packets", {640, 64}}, {"rx_vport_rdma_multicast_bytes", {704, 64}},
    {"tx_vport_rdma_multicast_packets", {768, 64}}, {"tx_vport_rdma_multicast_bytes", {832, 64}},
};
inline constexpr Row kEthernetTrafficCounters[] = {
    {"rx_vport_broadcast_packets", {896, 64}},  {"rx_vport_broadcast_bytes", {960, 64}},
    {"tx_vport_broadcast_packets", {1024, 64}}, {"tx_vport_broadcast_bytes", {1088, 64}},
    {"rx_vport_unicast_packets", {1152, 64}},   {"rx_vport_unicast_bytes", {1216, 64}},
    {"tx_vport_unicast_packets", {1280, 64}},   {"tx_vport_unicast_bytes", {1344, 64}},
    {"rx_vport_multicast_packets", {1408, 64}}, {"rx_vport_multicast_bytes", {1472, 64}},
    {"tx_vport_multicast_packets", {1536, 64}}, {"tx_vport_multicast_bytes", {1600, 64}},
};

// PPCNT, one priority
inline constexpr Row kPauseCounters[] = {
    {"rx_prio{}_pause", {832, 64}},
    {"rx_prio{}_pause_duration", {896, 64}},
    {"tx_prio{}_pause", {960, 64}},
    {"tx_prio{}_pause_duration", {1024, 64}},
    {"rx_prio{}_pause_transition", {1088, 64}},
};
inline constexpr Row kPriorityTrafficCounters[] = {
    {"rx_prio{}_bytes", {192, 64}},
    {"rx_prio{}_packets", {448, 64}},
    {"tx_prio{}_bytes", {512, 64}},
    {"tx_prio{}_packets", {768, 64}},
};
inline constexpr Row kGlobalPauseCounters[] = {
    {"rx_global_pause", {832, 64}},
    {"rx_global_pause_duration", {896, 64}},
    {"tx_global_pause", {960, 64}},
    {"tx_global_pause_duration", {1024, 64}},
    {"rx_global_pause_transition", {1088, 64}},
};

// PPCNT, IEEE 802.3
inline constexpr Row kWireCounters[] = {
    {"tx_packets_phy", {192, 64}},     {"rx_packets_phy", {256, 64}}, {"rx_crc_errors_phy", {320, 64}},
    {"tx_bytes_phy", {448, 64}},       {"rx_bytes_phy", {512, 64}},   {"rx_pause_ctrl_phy", {1280, 64}},
    {"tx_pause_ctrl_phy", {1344, 64}},
};

// PPCNT, physical layer
inline constexpr Row kLinkCounters[] = {{"link_down_events_phy", {1728, 32}}};
inline constexpr Row kFireCodeCounters[] = {
    {"fc_fec_corrected_blocks_lane0", {640, 64}},      {"fc_fec_corrected_blocks_lane1", {704, 64}},
    {"fc_fec_corrected_blocks_lane2", {768, 64}},      {"fc_fec_corrected_blocks_lane3", {832, 64}},
    {"fc_fec_uncorrectable_blocks_lane0", {896, 64}},  {"fc_fec_uncorrectable_blocks_lane1", {960, 64}},
    {"fc_fec_uncorrectable_blocks_lane2", {1024, 64}}, {"fc_fec_uncorrectable_blocks_lane3", {1088, 64}},
};
inline constexpr Row kReedSolomonCounters[] = {
    {"rs_fec_corrected_blocks", {1152, 64}},
    {"rs_fec_uncorrectable_blocks", {1216, 64}},
};

// PPCNT, physical layer statistics
inline constexpr Row kBitCounters[] = {
    {"rx_bits_phy", {256, 64}},
    {"rx_pcs_symbol_err_phy", {320, 64}},
    {"rx_corrected_bits_phy", {384, 64}},
};

// PFCC
inline constexpr Field kPauseTx{192, 1};
inline constexpr Field kPfcTx{200, 8};
inline constexpr Field kPauseRx{224, 1};
inline constexpr Field kPfcRx{232, 8};

// PPLM. Each other bit of the mode is a Reed-Solomon code.
inline constexpr Field kActiveFec{232, 24};
inline constexpr std::uint64_t kNoFec = 1;
inline constexpr std::uint64_t kFireCodeFec = 2;

// PCAM
inline constexpr Field kHasBitCounters{575, 1};  // ppcnt_statistical_group

// MPCNT, by the bit of MCAM that says whether the firmware fills them
inline constexpr Row kPcieErrorCounters[] = {
    {"rx_pci_signal_integrity", {256, 32}},
    {"tx_pci_signal_integrity", {288, 32}},
};
inline constexpr Row kPcieOverflowCounters[] = {{"outbound_pci_buffer_overflow", {512, 64}}};
inline constexpr Row kPcieStallCounters[] = {
    {"outbound_pci_stalled_rd", {576, 32}},
    {"outbound_pci_stalled_wr", {608, 32}},
    {"outbound_pci_stalled_rd_events", {640, 32}},
    {"outbound_pci_stalled_wr_events", {672, 32}},
};
struct GatedRows {
  Field capability;
  std::span<const Row> rows;
};
inline constexpr GatedRows kPcieGroups[] = {
    {{575, 1}, kPcieErrorCounters},
    {{572, 1}, kPcieOverflowCounters},
    {{571, 1}, kPcieStallCounters},
};

// QUERY_CONG_PARAMS, under the names of the kernel's cc_params files
inline constexpr Row kReactionParameters[] = {
    {"rp_clamp_tgt_rate", {228, 1}},
    {"rp_clamp_tgt_rate_ati", {232, 1}},
    {"rp_time_reset", {288, 32}},
    {"rp_byte_reset", {320, 32}},
    {"rp_threshold", {352, 32}},
    {"rp_max_rate", {384, 32}},
    {"rp_ai_rate", {416, 32}},
    {"rp_hai_rate", {448, 32}},
    {"rp_gd", {480, 32}},
    {"rp_min_dec_fac", {512, 32}},
    {"rp_min_rate", {544, 32}},
    {"rp_rate_to_set_on_first_cnp", {800, 32}},
    {"rp_dce_tcp_g", {832, 32}},
    {"rp_dce_tcp_rtt", {864, 32}},
    {"rp_rate_reduce_monitor_period", {896, 32}},
    {"rp_initial_alpha_value", {960, 32}},
};
inline constexpr Row kNotificationParameters[] = {
    {"np_min_time_between_cnps", {288, 32}},
    {"np_cnp_dscp", {338, 6}},
    {"np_cnp_prio_mode", {348, 1}},
    {"np_cnp_prio", {349, 3}},
};

}  // namespace rdmascope::pmd::mlx5

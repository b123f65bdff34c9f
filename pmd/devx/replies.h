#pragma once

#include <string_view>

#include "pmd/devx/commands.h"

/// Where things are in the firmware's replies, counted from the start of the mailbox.
namespace rdmascope::pmd::devx {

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

}  // namespace rdmascope::pmd::devx

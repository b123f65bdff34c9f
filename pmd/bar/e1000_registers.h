#pragma once

#include <algorithm>
#include <array>

#include "pmd/bar/family.h"

namespace rdmascope::pmd::bar {

/// What the 82540EM and the 82574L share. Offsets as in Linux's e1000e/regs.h. All clear when read.
inline constexpr auto kGigabit = std::to_array<Register>({
    {"rx_crc_errors", "CRCERRS", 0x4000, 0, 32},
    {"rx_align_errors", "ALGNERRC", 0x4004, 0, 32},
    {"rx_missed_errors", "MPC", 0x4010, 0, 32},
    {"tx_single_coll_ok", "SCC", 0x4014, 0, 32},
    {"tx_aborted_errors", "ECOL", 0x4018, 0, 32},
    {"tx_multi_coll_ok", "MCC", 0x401C, 0, 32},
    {"tx_window_errors", "LATECOL", 0x4020, 0, 32},
    {"collisions", "COLC", 0x4028, 0, 32},
    {"tx_deferred_ok", "DC", 0x4030, 0, 32},
    {"tx_carrier_errors", "TNCRS", 0x4034, 0, 32},
    {"", "CEXTERR", 0x403C, 0, 32},
    {"rx_flow_control_xon", "XONRXC", 0x4048, 0, 32},
    {"tx_flow_control_xon", "XONTXC", 0x404C, 0, 32},
    {"rx_flow_control_xoff", "XOFFRXC", 0x4050, 0, 32},
    {"tx_flow_control_xoff", "XOFFTXC", 0x4054, 0, 32},
    {"rx_packets", "GPRC", 0x4074, 0, 32},
    {"rx_broadcast", "BPRC", 0x4078, 0, 32},
    {"rx_multicast", "MPRC", 0x407C, 0, 32},
    {"tx_packets", "GPTC", 0x4080, 0, 32},
    {"rx_bytes", "GORC", 0x4088, 0, 64},
    {"tx_bytes", "GOTC", 0x4090, 0, 64},
    {"rx_no_buffer_count", "RNBC", 0x40A0, 0, 32},
    {"rx_short_length_errors", "RUC", 0x40A4, 0, 32},
    {"rx_long_length_errors", "ROC", 0x40AC, 0, 32},
    {"rx_smbus", "MGTPRC", 0x40B4, 0, 32},
    {"dropped_smbus", "MGTPDC", 0x40B8, 0, 32},
    {"tx_smbus", "MGTPTC", 0x40BC, 0, 32},
    {"", "TOR", 0x40C0, 0, 64},
    {"", "TOT", 0x40C8, 0, 64},
    {"", "TPR", 0x40D0, 0, 32},
    {"", "TPT", 0x40D4, 0, 32},
    {"tx_multicast", "MPTC", 0x40F0, 0, 32},
    {"tx_broadcast", "BPTC", 0x40F4, 0, 32},
    {"tx_tcp_seg_good", "TSCTC", 0x40F8, 0, 32},
    {"tx_tcp_seg_failed", "TSCTFC", 0x40FC, 0, 32},
});

template <std::size_t kCount>
consteval auto gigabit_with(const Register (&own)[kCount]) {
  std::array<Register, kGigabit.size() + kCount> all{};
  std::ranges::copy(own, std::ranges::copy(kGigabit, all.begin()).out);
  std::ranges::sort(all, {}, &Register::offset);
  return all;
}

inline constexpr auto kE1000 = gigabit_with({
    {"", "SYMERRS", 0x4008, 0, 32}, {"rx_errors", "RXERRC", 0x400C, 0, 32}, {"", "SEC", 0x4038, 0, 32},
    {"", "RLEC", 0x4040, 0, 32},    {"", "FCRUC", 0x4058, 0, 32},           {"", "PRC64", 0x405C, 0, 32},
    {"", "PRC127", 0x4060, 0, 32},  {"", "PRC255", 0x4064, 0, 32},          {"", "PRC511", 0x4068, 0, 32},
    {"", "PRC1023", 0x406C, 0, 32}, {"", "PRC1522", 0x4070, 0, 32},         {"", "RFC", 0x40A8, 0, 32},
    {"", "RJC", 0x40B0, 0, 32},     {"", "PTC64", 0x40D8, 0, 32},           {"", "PTC127", 0x40DC, 0, 32},
    {"", "PTC255", 0x40E0, 0, 32},  {"", "PTC511", 0x40E4, 0, 32},          {"", "PTC1023", 0x40E8, 0, 32},
    {"", "PTC1522", 0x40EC, 0, 32},
});
static_assert(is_sound(kE1000));

/// This driver's rx_errors is a sum of several registers.
inline constexpr auto kE1000e = gigabit_with({{"", "RXERRC", 0x400C, 0, 32}});
static_assert(is_sound(kE1000e));

}  // namespace rdmascope::pmd::bar

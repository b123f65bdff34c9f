#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/model/frame.h"

namespace rdmascope {

struct PmaField {
  std::string_view name;     ///< As perfquery prints it.
  std::string_view counter;  ///< Its sysfs name.
  std::string_view role;     ///< Stands in where a port has no such counter.
  std::uint8_t bits;         ///< In PortCounters.
  bool words = false;        ///< It counts units of 4 octets.
};

/// InfiniBand's PortCounters, in the attribute's order.
inline constexpr std::array<PmaField, 18> kPmaFields{{
    {"SymbolErrorCounter", "symbol_error", "symbol_error", 16},
    {"LinkErrorRecoveryCounter", "link_error_recovery", "link_recovery", 8},
    {"LinkDownedCounter", "link_downed", "link_down", 8},
    {"PortRcvErrors", "port_rcv_errors", "rx_error", 16},
    {"PortRcvRemotePhysicalErrors", "port_rcv_remote_physical_errors", "", 16},
    {"PortRcvSwitchRelayErrors", "port_rcv_switch_relay_errors", "", 16},
    {"PortXmitDiscards", "port_xmit_discards", "tx_discard", 16},
    {"PortXmitConstraintErrors", "port_xmit_constraint_errors", "", 8},
    {"PortRcvConstraintErrors", "port_rcv_constraint_errors", "", 8},
    {"LocalLinkIntegrityErrors", "local_link_integrity_errors", "", 4},
    {"ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors", "buffer_overrun", 4},
    {"QP1Dropped", "QP1_dropped", "", 16},
    {"VL15Dropped", "VL15_dropped", "vl15_drop", 16},
    {"PortXmitData", "port_xmit_data", "tx_bytes", 32, true},
    {"PortRcvData", "port_rcv_data", "rx_bytes", 32, true},
    {"PortXmitPkts", "port_xmit_packets", "tx_packets", 32},
    {"PortRcvPkts", "port_rcv_packets", "rx_packets", 32},
    {"PortXmitWait", "port_xmit_wait", "xmit_wait", 32},
}};
static_assert(kPmaFields.size() == PmaView::kFields);

}  // namespace rdmascope

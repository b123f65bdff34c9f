#include "pmd/sim/register_file.h"

#include <algorithm>
#include <cstring>

#include "engine/base/text.h"

namespace rdmascope::pmd::sim {
namespace {

using namespace rdmascope::sim;

constexpr bar::PciId kE830{.vendor = 0x8086, .device = 0x12D1};
constexpr std::uint32_t kIndex = 1;
constexpr std::uint32_t kSpareAddresses = 0x1000;
constexpr std::uint32_t kIpBytes = kPacketBytes - 18;
constexpr unsigned kWidestThatWraps = 40;

struct Wiring {
  const char* pattern;  ///< A glob on counter names. The first that matches applies.
  Quantity quantity = kTxPackets;
  std::uint32_t multiple = 0;  ///< 0 for a counter that stays at zero.
};

/// RoCE over IPv4, on priority 3.
constexpr Wiring kE830Wiring[] = {
    {"ip4InOctets", kRxPackets, kIpBytes},
    {"ip4OutOctets", kTxPackets, kIpBytes},
    {"ip4InPkts", kRxPackets, 1},
    {"ip4OutPkts", kTxPackets, 1},
    {"RxECNMrkd", kMarkedPackets, 1},
    {"cnpSent", kCnpsSent, 1},
    {"cnpHandled", kCnpsHandled, 1},
    {"cnpIgnored", kCnpsIgnored, 1},
    {"rx_bytes.nic", kRxPackets, kPacketBytes},
    {"tx_bytes.nic", kTxPackets, kPacketBytes},
    {"rx_priority_3_xoff.nic", kPausesReceived, 1},
    {"tx_priority_3_xoff.nic", kPausesSent, 1},
    {"?x_priority_?_xoff.nic"},
    {"ip6InOctets"},
    {"ip6OutOctets"},
    {"ip6InPkts"},
    {"ip6OutPkts"},
    {"ip?InDiscards"},
    {"iw*RdmaReads"},
    {"rx_crc_errors.nic"},
};

const bar::Family& family() { return *bar::find_family(kE830); }

}  // namespace

RegisterLayout::RegisterLayout(Nic nic) {
  for (const bar::Block& block : nic == Nic::roce ? family().blocks : std::span<const bar::Block>()) {
    for (const bar::Register& row : block.registers) {
      const auto* wiring = std::ranges::find_if(
          kE830Wiring, [&](const Wiring& each) { return glob_matches(each.pattern, std::string(row.name())); });
      if (wiring == std::end(kE830Wiring)) continue;
      const Counter& counter = map_.add(family(), block, row, kIndex);
      if (wiring->multiple != 0) moving_.push_back({counter, wiring->quantity, wiring->multiple});
    }
  }
  std::uint32_t spare = kSpareAddresses;
  for (NicCounter& wanted : nic_counters(nic)) {
    if (std::ranges::find(counters(), wanted.counter.role, &Counter::role) != counters().end()) continue;
    const bool fast = wanted.counter.unit == Unit::bytes || wanted.counter.unit == Unit::ticks;
    wanted.counter.bits = fast ? 40 : 32;
    map_.add(family(), {}, {.offset = spare += 8, .bits = wanted.counter.bits}, 0) = wanted.counter;
    moving_.push_back(wanted);
  }
}

RegisterFile::RegisterFile(const RegisterLayout& layout, const Tape::Totals& wrap_at)
    : map_(layout.map_), memory_(std::make_shared<bar::Mapping>(family().extent())) {
  for (const auto& [counter, quantity, multiple] : layout.moving_) {
    const bool wraps = counter.bits <= kWidestThatWraps && wrap_at[quantity] != 0;
    cells_.push_back({.address = memory_->base() + map_.locate({&counter, 1}).front().offset,
                      .start = wraps ? -(wrap_at[quantity] + 1) * multiple : 0,
                      .mask = counter.mask(),
                      .multiple = multiple,
                      .quantity = quantity});
  }
  store({});  // Takes the page faults now.
}

void RegisterFile::store(const Tape::Totals& totals) noexcept {
  for (const Cell& cell : cells_) {
    const std::uint64_t reading = htole64((cell.start + totals[cell.quantity] * cell.multiple) & cell.mask);
    if (cell.mask > UINT32_MAX) {
      std::memcpy(cell.address, &reading, sizeof(std::uint64_t));
    } else {
      std::memcpy(cell.address, &reading, sizeof(std::uint32_t));
    }
  }
}

std::unique_ptr<Driver> RegisterFile::open_reader(std::span<const Counter> chosen) const {
  return bar::open_reader(memory_, family(), map_.locate(chosen));
}

}  // namespace rdmascope::pmd::sim

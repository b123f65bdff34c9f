#include "pmd/sim/register_file.h"

#include <algorithm>
#include <cstring>

#include "engine/base/text.h"
#include "pmd/bar/register_map.h"

namespace rdmascope::pmd::sim {
namespace {

constexpr bar::PciId kE830{.vendor = 0x8086, .device = 0x12D1};
constexpr std::uint32_t kIndex = 1;
constexpr std::uint64_t kEthernetOverheadBytes = 18;
constexpr std::uint64_t kPacketsForEachMessage = 256;
constexpr unsigned kWidestThatWraps = 40;

struct Wiring {
  const char* pattern;                              ///< A glob on counter names. The first that matches applies.
  std::uint64_t (*value)(const Totals&) = nullptr;  ///< Null for a counter that stays at zero.
};

/// RoCE over IPv4, on priority 3.
constexpr Wiring kWiring[] = {
    {"ip4InOctets", [](const Totals& t) { return t.rx_bytes; }},
    {"ip4OutOctets", [](const Totals& t) { return t.tx_bytes; }},
    {"ip4InPkts", [](const Totals& t) { return t.rx_packets; }},
    {"ip4OutPkts", [](const Totals& t) { return t.tx_packets; }},
    {"RxUDP", [](const Totals& t) { return t.rx_packets; }},
    {"TxUDP", [](const Totals& t) { return t.tx_packets; }},
    {"iwInRdmaWrites", [](const Totals& t) { return t.rx_bytes / 4096 / kPacketsForEachMessage; }},
    {"iwOutRdmaWrites", [](const Totals& t) { return t.tx_bytes / 4096 / kPacketsForEachMessage; }},
    {"RxECNMrkd", [](const Totals& t) { return t.ecn_marked; }},
    {"cnpSent", [](const Totals& t) { return t.cnp_sent; }},
    {"cnpHandled", [](const Totals& t) { return t.cnp_handled; }},
    {"rx_bytes.nic", [](const Totals& t) { return t.rx_bytes + t.rx_packets * kEthernetOverheadBytes; }},
    {"tx_bytes.nic", [](const Totals& t) { return t.tx_bytes + t.tx_packets * kEthernetOverheadBytes; }},
    {"rx_priority_3_xoff.nic", [](const Totals& t) { return t.pauses_received; }},
    {"tx_priority_3_xoff.nic", [](const Totals& t) { return t.pauses_sent; }},
    {"cnpIgnored"},
    {"ip6InOctets"},
    {"ip6OutOctets"},
    {"ip6InPkts"},
    {"ip6OutPkts"},
    {"ip?InDiscards"},
    {"iwInRdma*"},
    {"iwOutRdma*"},
    {"?x_priority_?_xoff.nic"},
    {"rx_dropped.nic"},
    {"rx_crc_errors.nic"},
};

const Wiring* wiring_of(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kWiring, [&](const Wiring& wiring) { return glob_matches(wiring.pattern, std::string(name)); });
  return found == std::end(kWiring) ? nullptr : found;
}

const bar::Family& family() { return *bar::find_family(kE830); }

const bar::RegisterMap& register_map() {
  static const bar::RegisterMap map = [] {
    bar::RegisterMap wired;
    for (const bar::Block& block : family().blocks) {
      for (const bar::Register& row : block.registers) {
        if (wiring_of(row.name()) != nullptr) wired.add(family(), block, row, kIndex);
      }
    }
    return wired;
  }();
  return map;
}

}  // namespace

const std::vector<Counter>& RegisterFile::counters() { return register_map().counters(); }

RegisterFile::RegisterFile(const Totals& wrap_at) : memory_(std::make_shared<bar::Mapping>(family().extent())) {
  const std::vector<bar::Location> locations = register_map().locate(counters());
  for (std::size_t i = 0; i < locations.size(); ++i) {
    const Counter& counter = counters()[i];
    const auto value = wiring_of(counter.name)->value;
    if (value == nullptr) continue;
    cells_.push_back({.address = memory_->base() + locations[i].offset,
                      .start = counter.bits <= kWidestThatWraps ? -value(wrap_at) : 0,
                      .mask = counter.mask(),
                      .value = value});
  }
}

void RegisterFile::store(const Totals& totals) noexcept {
  for (const Cell& cell : cells_) {
    const std::uint64_t reading = htole64((cell.start + cell.value(totals)) & cell.mask);
    if (cell.mask > UINT32_MAX) {
      std::memcpy(cell.address, &reading, sizeof(std::uint64_t));
    } else {
      std::memcpy(cell.address, &reading, sizeof(std::uint32_t));
    }
  }
}

std::unique_ptr<Driver> RegisterFile::open_reader(std::span<const Counter> chosen) const {
  return bar::open_reader(memory_, family(), register_map().locate(chosen));
}

}  // namespace rdmascope::pmd::sim

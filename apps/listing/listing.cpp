#include "apps/listing/listing.h"

#include <algorithm>
#include <iterator>

namespace rdmascope::listing {
namespace {

Readings& readings_of(DeviceEntry& entry, std::optional<std::uint32_t> number) {
  const auto port = std::ranges::find_if(
      entry.ports, [&](const PortEntry& each) { return !each.remote && each.port.number == number; });
  return port == entry.ports.end() ? entry.readings : port->readings;
}

Readings& readings_of(DeviceEntry& entry, const Offer& offer) {
  if (!offer.remote) return readings_of(entry, offer.port);
  const auto description = offer.metadata.find("node_desc");
  entry.ports.push_back(
      {.port = *offer.remote, .remote = true, .node = description == offer.metadata.end() ? "" : description->second});
  return entry.ports.back().readings;
}

}  // namespace

std::optional<unsigned> PortEntry::last_lid() const {
  if (!port.lid || !port.lmc) return std::nullopt;
  return *port.lid + (1U << *port.lmc) - 1;
}

Transport DeviceEntry::transport(const PortEntry& entry) const {
  return entry.remote ? Transport::infiniband : transport_of(device.node_type, entry.port.link_layer);
}

std::vector<std::string> member_names(const Port& port) {
  std::vector<std::string> names;
  for (const BondMember& member : port.members) names.push_back(member.netdev);
  return names;
}

std::vector<DeviceEntry> arrange(std::span<const plan::ProbeResult> inventory, const Selection& selection,
                                 std::span<const std::string> named_sources) {
  std::vector<DeviceEntry> entries;
  std::vector<Counter> existing;
  for (const plan::ProbeResult& examined : inventory) {
    DeviceEntry& entry = entries.emplace_back(DeviceEntry{.device = examined.device, .failure = examined.failure});
    for (const Port& port : examined.device.ports) entry.ports.push_back({.port = port});
    for (const auto& [source, survey] : examined.surveys) {
      for (const Offer& offer : survey.offers) {
        existing.insert(existing.end(), offer.counters.begin(), offer.counters.end());
        SourceCounters chosen{.source = offer.suffix().empty() ? source : source + "." + offer.suffix()};
        std::ranges::copy_if(offer.counters, std::back_inserter(chosen.counters),
                             [&](const Counter& counter) { return selection.wants(counter); });
        if (!chosen.counters.empty()) readings_of(entry, offer).offers.push_back(std::move(chosen));
      }
      for (const Refusal& refusal : survey.refusals) {
        if (refusal.routine && std::ranges::count(named_sources, source) == 0) continue;
        readings_of(entry, refusal.port).refusals.push_back({source, refusal.reason});
      }
    }
  }
  if (!entries.empty()) selection.check_counters(existing);
  return entries;
}

}  // namespace rdmascope::listing

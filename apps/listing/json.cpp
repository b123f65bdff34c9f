#include <map>

#include "apps/listing/listing.h"
#include "engine/json/json.h"

namespace rdmascope::listing {
namespace {

using namespace json;

template <class Enum>
Json name_json(Enum value) {
  return value == Enum::unknown ? Json() : known(std::string_view(to_string(value)));
}

Json text_json(const Metadata& metadata, const char* key) {
  return metadata.contains(key) ? known(metadata.at(key)) : Json();
}

Json counter_json(const Counter& counter, const std::vector<std::string>& sources) {
  return {{"name", known(counter.name)},
          {"role", known(counter.role)},
          {"unit", name_json(counter.unit)},
          {"scale", static_cast<double>(counter.scale.multiplier) / static_cast<double>(counter.scale.divisor)},
          {"bits", counter.bits},
          {"behaviour", to_string(counter.behaviour)},
          {"priority", counter.priority < 0 ? Json() : Json(counter.priority)},
          {"refresh_ns", counter.refresh_ns},
          {"sources", sources},
          {"help", known(counter.help)}};
}

/// A counter that several sources have appears once, as the cheapest of them reads it.
Json with_readings(Json object, const Readings& readings) {
  std::vector<std::string> sources;
  std::map<std::string, std::vector<std::string>> sources_of;
  for (const auto& [source, counters] : readings.offers) {
    sources.push_back(source);
    for (const Counter& counter : counters) sources_of[counter.name].push_back(source);
  }
  Json described = Json::array();
  for (const auto& [source, counters] : readings.offers) {
    for (const Counter& counter : counters) {
      if (sources_of[counter.name].front() == source)
        described.push_back(counter_json(counter, sources_of[counter.name]));
    }
  }
  Json refusals = Json::array();
  for (const auto& [source, reason] : readings.refusals)
    refusals.push_back({{"source", known(source)}, {"reason", known(reason)}});
  return joined(std::move(object), {{"sources", sources}, {"refusals", refusals}, {"counters", std::move(described)}});
}

Json port_json(const DeviceEntry& owner, const PortEntry& entry) {
  const Port& port = entry.port;
  return with_readings({{"port", port.number},
                        {"remote", entry.remote},
                        {"node_desc", known(entry.node)},
                        {"link_layer", name_json(port.link_layer)},
                        {"transport", name_json(owner.transport(entry))},
                        {"state", text_json(port.metadata, "state")},
                        {"phys_state", text_json(port.metadata, "phys_state")},
                        {"rate_bps", known(port.rate_bps)},
                        {"lid", port.lid},
                        {"sm_lid", port.sm_lid},
                        {"lmc", port.lmc},
                        {"lid_range", entry.last_lid() ? Json::array({port.lid, entry.last_lid()}) : Json()},
                        {"netdev", known(port.netdev)},
                        {"kind", known(std::string_view(to_string(port.kind)))},
                        {"link", known(port.link)},
                        {"members", member_names(port)}},
                       entry.readings);
}

Json device_json(const DeviceEntry& entry) {
  const Device& device = entry.device;
  Json object =
      with_readings({{"device", known(device.name)},
                     {"aliases", device.aliases},
                     {"rdma", device.rdma},
                     {"simulated", device.simulated},
                     {"driver", known(device.driver)},
                     {"node_type", device.node_type},
                     {"transport", name_json(entry.transport(entry.ports.empty() ? PortEntry{} : entry.ports.front()))},
                     {"numa_node", device.numa_node},
                     {"pci_address", known(device.pci_address)},
                     {"card", known(device.card)},
                     {"virtual_function", device.virtual_function},
                     {"node_guid", text_json(device.metadata, "node_guid")},
                     {"fw_ver", text_json(device.metadata, "fw_ver")},
                     {"board_id", text_json(device.metadata, "board_id")},
                     {"hca_type", text_json(device.metadata, "hca_type")},
                     {"error", known(entry.failure)}},
                    entry.readings);
  object["ports"] = array(entry.ports, [&](const PortEntry& port) { return port_json(entry, port); });
  return object;
}

}  // namespace

std::string to_json(std::span<const DeviceEntry> devices) { return dump_lines(devices, device_json) + '\n'; }

}  // namespace rdmascope::listing

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "apps/listing/listing.h"
#include "engine/base/text.h"
#include "engine/model/roles.h"

namespace rdmascope::listing {
namespace {

std::string array(const std::vector<std::string>& elements) { return "[" + join(elements, ",") + "]"; }

std::string strings(std::vector<std::string> texts) {
  for (std::string& text : texts) text = json_string(text);
  return array(texts);
}

/// What is unknown becomes null.
class Object {
 public:
  Object& json(std::string_view key, const std::string& value) {
    members_.push_back(fmt::format("\"{}\":{}", key, value));
    return *this;
  }
  Object& text(std::string_view key, std::string_view value) {
    return json(key, value.empty() ? "null" : json_string(value));
  }
  Object& texts(const Metadata& metadata, std::initializer_list<const char*> keys) {
    for (const char* key : keys) text(key, metadata.contains(key) ? metadata.at(key) : "");
    return *this;
  }
  template <class Enum>
  Object& name(std::string_view key, Enum value) {
    return text(key, value == Enum::unknown ? "" : to_string(value));
  }
  template <class Number>
  Object& number(std::string_view key, std::optional<Number> value) {
    return json(key, value ? std::to_string(static_cast<std::int64_t>(*value)) : "null");
  }
  Object& boolean(std::string_view key, bool value) { return json(key, value ? "true" : "false"); }

  [[nodiscard]] std::string str() const { return "{" + join(members_, ",") + "}"; }

 private:
  std::vector<std::string> members_;
};

std::string counter_json(const Counter& counter, const std::vector<std::string>& sources) {
  return Object()
      .text("name", counter.name)
      .text("role", counter.role)
      .name("unit", counter.unit)
      .json("scale", scaled_decimal(1, counter.scale))
      .json("bits", std::to_string(counter.bits))
      .text("behaviour", to_string(counter.behaviour))
      .number("priority", counter.priority < 0 ? std::nullopt : std::optional(counter.priority))
      .json("refresh_ns", std::to_string(counter.refresh_ns))
      .json("sources", strings(sources))
      .text("help", counter.help)
      .str();
}

/// A counter that several sources have appears once, as the cheapest of them reads it.
void add_readings(Object& object, const Readings& readings) {
  std::vector<std::string> sources;
  std::map<std::string, std::vector<std::string>> sources_of;
  for (const auto& [source, counters] : readings.offers) {
    sources.push_back(source);
    for (const Counter& counter : counters) sources_of[counter.name].push_back(source);
  }
  std::vector<std::string> described;
  for (const auto& [source, counters] : readings.offers) {
    for (const Counter& counter : counters) {
      if (sources_of[counter.name].front() == source)
        described.push_back(counter_json(counter, sources_of[counter.name]));
    }
  }
  std::vector<std::string> refusals;
  for (const auto& [source, reason] : readings.refusals)
    refusals.push_back(Object().text("source", source).text("reason", reason).str());
  object.json("sources", strings(sources)).json("refusals", array(refusals)).json("counters", array(described));
}

std::string port_json(const DeviceEntry& owner, const PortEntry& entry) {
  const Port& port = entry.port;
  Object object;
  object.json("port", std::to_string(port.number))
      .boolean("remote", entry.remote)
      .text("node_desc", entry.node)
      .name("link_layer", port.link_layer)
      .name("transport", owner.transport(entry))
      .texts(port.metadata, {"state", "phys_state"})
      .number("rate_bps", port.rate_bps == 0 ? std::nullopt : std::optional(port.rate_bps))
      .number("lid", port.lid)
      .number("sm_lid", port.sm_lid)
      .number("lmc", port.lmc)
      .json("lid_range", entry.last_lid() ? fmt::format("[{},{}]", *port.lid, *entry.last_lid()) : "null")
      .text("netdev", port.netdev)
      .text("kind", std::string(to_string(port.kind)))
      .text("link", port.link)
      .json("members", strings(member_names(port)));
  add_readings(object, entry.readings);
  return object.str();
}

std::string device_json(const DeviceEntry& entry) {
  const Device& device = entry.device;
  Object object;
  object.text("device", device.name)
      .json("aliases", strings(device.aliases))
      .boolean("rdma", device.rdma)
      .boolean("simulated", device.simulated)
      .text("driver", device.driver)
      .number("node_type", device.node_type)
      .name("transport", entry.transport(entry.ports.empty() ? PortEntry{} : entry.ports.front()))
      .number("numa_node", device.numa_node)
      .text("pci_address", device.pci_address)
      .text("card", device.card)
      .boolean("virtual_function", device.virtual_function)
      .texts(device.metadata, {"node_guid", "fw_ver", "board_id", "hca_type"})
      .text("error", entry.failure);
  add_readings(object, entry.readings);
  std::vector<std::string> ports;
  for (const PortEntry& port : entry.ports) ports.push_back(port_json(entry, port));
  return object.json("ports", array(ports)).str();
}

}  // namespace

std::string to_json(std::span<const DeviceEntry> devices) {
  std::vector<std::string> objects;
  for (const DeviceEntry& entry : devices) objects.push_back(device_json(entry));
  return "[" + join(objects, ",\n") + "]\n";
}

}  // namespace rdmascope::listing

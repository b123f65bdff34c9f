#include "engine/base/text.h"

#include <fmt/core.h>

#include <algorithm>

#include "apps/listing/listing.h"
#include "engine/base/counted.h"
#include "engine/base/quantity.h"

namespace rdmascope::listing {
namespace {

/// The pieces that are known, on one line.
class Facts {
 public:
  Facts& add(std::string_view text, std::string_view label = "") {
    if (!text.empty()) pieces_.push_back(std::string(label) + printable(text));
    return *this;
  }
  Facts& add(const Metadata& metadata, const char* key, std::string_view label = "") {
    return metadata.contains(key) ? add(metadata.at(key), label) : *this;
  }
  template <class Number>
  Facts& add_number(std::optional<Number> number, std::string_view label) {
    return number ? add(std::to_string(*number), label) : *this;
  }
  [[nodiscard]] std::string line(std::string_view lead) const {
    return pieces_.empty() ? "" : fmt::format("{}{}\n", lead, join(pieces_));
  }

 private:
  std::vector<std::string> pieces_;
};

std::string counter_table(const std::vector<Counter>& counters, std::string_view indent) {
  std::size_t name_width = 0;
  std::size_t role_width = 1;
  for (const Counter& counter : counters) {
    name_width = std::max(name_width, printable(counter.name).size());
    role_width = std::max(role_width, counter.role.size());
  }
  std::string text;
  for (const Counter& counter : counters) {
    const std::string row = fmt::format("{:{}}  {:{}}  {:2} bits  {:14}  {}", printable(counter.name), name_width,
                                        counter.role.empty() ? "-" : counter.role, role_width, counter.bits,
                                        to_string(counter.behaviour), counter.help);
    text += fmt::format("{}  {}\n", indent, row.substr(0, row.find_last_not_of(' ') + 1));
  }
  return text;
}

std::string readings_text(const Readings& readings, std::string_view indent, std::string_view kind, Detail detail) {
  std::string text;
  for (const auto& [source, counters] : readings.offers) {
    text +=
        fmt::format("{}{}: {}\n", indent, printable(source), counted(counters.size(), std::string(kind) + "counter"));
    if (detail == Detail::counters) text += counter_table(counters, indent);
  }
  for (const auto& [source, reason] : readings.refusals)
    text += fmt::format("{}{}: not usable: {}\n", indent, source, printable(reason));
  return text;
}

std::string port_text(const DeviceEntry& owner, const PortEntry& entry, Detail detail) {
  const Port& port = entry.port;
  const Transport transport = owner.transport(entry);
  Facts link;
  if (owner.device.rdma && transport != Transport::unknown && transport != Transport::unspecified)
    link.add(to_string(transport));
  if (port.link_layer != LinkLayer::unknown && transport != Transport::infiniband) link.add(to_string(port.link_layer));
  link.add(port.rate_bps == 0 ? "rate unknown" : format_si(static_cast<double>(port.rate_bps), "b/s"));
  if (const auto state = port.metadata.find("state"); state != port.metadata.end()) {
    link.add(trim(std::string_view(state->second).substr(state->second.find(':') + 1)));
  }
  link.add(port.kind == PortKind::plain ? "" : to_string(port.kind));
  link.add(port.netdev, "netdev ").add(join(member_names(port), " and "), "a bond of ").add(entry.node, "on ");

  Facts addresses;
  addresses.add_number(port.lid, "LID ").add_number(port.sm_lid, "SM LID ");
  if (port.lmc) {
    const bool several = entry.last_lid() && *port.lmc != 0;
    addresses.add(
        several ? fmt::format("{} (LIDs {}-{})", *port.lmc, *port.lid, *entry.last_lid()) : std::to_string(*port.lmc),
        "LMC ");
  }
  const std::string node = entry.remote ? fmt::format("{}:", port.lid.value_or(0)) : "";
  return link.line(fmt::format("  port {}{}: ", node, port.number)) + addresses.line("    ") +
         readings_text(entry.readings, "    ", "", detail);
}

std::string device_text(const DeviceEntry& entry, Detail detail) {
  const Device& device = entry.device;
  Facts facts;
  facts.add(device.simulated ? "SIMULATED" : "").add(device.rdma ? "" : "not an RDMA device");
  if (device.node_type) facts.add(to_string(*device.node_type), "node type ");
  facts.add(device.driver, "driver ").add(device.metadata, "hca_type").add(device.metadata, "fw_ver", "firmware ");
  facts.add(device.virtual_function ? "virtual function" : "");
  facts.add(device.pci_address.starts_with(device.card) ? "" : device.card, "on card ");
  facts.add(device.pci_address, "PCI ").add_number(device.numa_node, "NUMA node ");

  std::string text = facts.line(printable(device.name) + ": ");
  if (text.empty()) text = printable(device.name) + "\n";
  if (!entry.failure.empty()) text += "  " + printable(entry.failure) + "\n";
  text += readings_text(entry.readings, "  ", "device-wide ", detail);
  for (const PortEntry& port : entry.ports) {
    if (!port.port.is_unused()) text += port_text(entry, port, detail);
  }
  if (const auto unused = std::ranges::count_if(device.ports, &Port::is_unused); unused != 0) {
    text += fmt::format("  {}, not read\n", counted(unused, "unused representor"));
  }
  return text;
}

}  // namespace

std::string to_text(std::span<const DeviceEntry> devices, Detail detail) {
  std::vector<std::string> paragraphs;
  for (const DeviceEntry& entry : devices) paragraphs.push_back(device_text(entry, detail));
  return join(paragraphs, "\n");
}

}  // namespace rdmascope::listing

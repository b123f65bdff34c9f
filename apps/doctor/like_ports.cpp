#include "apps/doctor/like_ports.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/text.h"

namespace rdmascope::doctor {
namespace {

void replace_all(std::string& text, const std::string& name, std::string_view placeholder) {
  for (std::size_t at = 0; !name.empty() && (at = text.find(name, at)) != std::string::npos; at += placeholder.size()) {
    text.replace(at, name.size(), placeholder);
  }
}

/// The finding with placeholders for the names of its port, netdev, PCI function and device nodes.
PortFinding without_names(const Device& device, PortFinding finding) {
  const Port* port = finding.port ? device.find_port(*finding.port) : nullptr;
  for (SourceFinding& source : finding.sources) {
    for (std::string& problem : source.problems) {
      replace_all(problem, device.name, "DEVICE");
      replace_all(problem, port != nullptr ? port->netdev : "", "NETDEV");
      replace_all(problem, device.pci_address, "PCI");
      for (const std::string_view node : {"/dev/infiniband/uverbs", "/dev/infiniband/umad", "/dev/fwctl/fwctl"}) {
        const std::size_t at = problem.find(node);
        if (at == std::string::npos) continue;
        const std::size_t number = at + node.size();
        problem.replace(number, problem.find_first_not_of("0123456789", number) - number, "N");
      }
    }
  }
  for (StreamFinding& stream : finding.streams) stream.name.erase(0, finding.name.size() + 1);
  return finding;
}

/// All that is printed of a port, other than times.
std::string likeness_of(const Device& device, const PortFinding& port) {
  const bool agrees = std::ranges::all_of(port.comparisons, &Comparison::agrees);
  std::string key =
      fmt::format("{} {} {} {} {} {} {} {}", agrees ? "" : port.name, device.driver, port.port.has_value(),
                  port.remote_lid.has_value(), to_string(port.link_layer), port.rate_bps, join(port.frozen),
                  port.pause_resolution ? port.pause_resolution->second : "");
  for (const SourceFinding& source : port.sources) {
    key += fmt::format("\n{}.{} {} {} {} {}|{}|{}", source.source, source.label, source.usable, source.chosen,
                       source.counters, join(source.problems), join(source.stuck), join(source.unreadable));
  }
  for (const StreamFinding& stream : port.streams) key += fmt::format("\n{} {}", stream.name, stream.counters);
  return key;
}

void add_times(PortFinding& sum, const PortFinding& port) {
  for (std::size_t i = 0; i < sum.sources.size(); ++i) {
    SourceFinding& source = sum.sources[i];
    if (port.sources[i].refresh_ns > source.refresh_ns) source.refresh_measured = port.sources[i].refresh_measured;
    for (const auto time : {&SourceFinding::median_read_ns, &SourceFinding::p99_read_ns, &SourceFinding::refresh_ns,
                            &SourceFinding::shortest_period_ns}) {
      source.*time = std::max(source.*time, port.sources[i].*time);
    }
  }
  for (std::size_t i = 0; i < sum.streams.size(); ++i) {
    if (port.streams[i].pace.period_ns > sum.streams[i].pace.period_ns) sum.streams[i] = port.streams[i];
  }
  sum.pause_resolution = std::max(sum.pause_resolution, port.pause_resolution);
  sum.comparisons.insert(sum.comparisons.end(), port.comparisons.begin(), port.comparisons.end());
}

}  // namespace

std::vector<LikePorts> group_like_ports(std::span<const DeviceFinding> findings) {
  std::vector<LikePorts> blocks;
  std::map<std::string, std::size_t> places;
  for (const DeviceFinding& finding : findings) {
    for (const PortFinding& port : finding.ports) {
      const PortFinding nameless = without_names(finding.device, port);
      const auto [place, is_new] = places.try_emplace(likeness_of(finding.device, nameless), blocks.size());
      if (is_new) {
        blocks.push_back({&finding.device, {port.name}, port});
        continue;
      }
      LikePorts& block = blocks[place->second];
      if (block.names.size() == 1) block.sum = without_names(*block.device, block.sum);
      block.names.push_back(port.name);
      add_times(block.sum, nameless);
    }
  }
  return blocks;
}

}  // namespace rdmascope::doctor

#include "apps/doctor/report.h"

#include <algorithm>
#include <cstdlib>

#include "apps/doctor/anonymiser.h"
#include "apps/doctor/host.h"
#include "apps/doctor/json.h"
#include "engine/base/host.h"
#include "engine/base/text.h"
#include "engine/model/settings.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::doctor {
namespace {

using json::Json;
using json::known;

// The metadata that may be published, as globs.
constexpr const char* kPublicOfSource[] = {"bar_family", "bar_mac_port", "bar_rdma_index", "cap_mask",
                                           "cap_mask2",  "lifespan_ms",  "netdev_driver",  "registers"};
constexpr const char* kPublicOfPort[] = {"state", "phys_state", "mtu",     "pfc",    "global_pause",       "trust",
                                         "dscp",  "fec",        "dcqcn.*", "pcie.*", "temperature_limit.*"};

Metadata only(std::span<const char* const> globs, Metadata metadata) {
  std::erase_if(metadata, [&](const auto& entry) {
    return std::ranges::none_of(globs, [&](const char* glob) { return glob_matches(glob, entry.first); });
  });
  return metadata;
}

/// Numbers things in the order of their first mention: "card0", "card1".
class Numbering {
 public:
  explicit Numbering(std::string kind) : kind_(std::move(kind)) {}

  /// Empty for an empty name.
  std::string operator()(const std::string& name) {
    return name.empty() ? "" : kind_ + std::to_string(numbers_.try_emplace(name, numbers_.size()).first->second);
  }

 private:
  std::string kind_;
  std::map<std::string, std::size_t> numbers_;
};

std::vector<std::string> anonymous(std::vector<std::string> texts, const Anonymiser& neutral) {
  std::ranges::transform(texts, texts.begin(), std::cref(neutral));
  return texts;
}

SourceFinding anonymous(const SourceFinding& source, const Anonymiser& neutral) {
  return {.source = source.source,
          .label = neutral(source.label),
          .problems = anonymous(source.problems, neutral),
          .usable = source.usable,
          .counters = source.counters,
          .chosen = source.chosen,
          .metadata = only(kPublicOfSource, source.metadata),
          .reads = source.reads,
          .median_read_ns = source.median_read_ns,
          .p99_read_ns = source.p99_read_ns,
          .refresh_ns = source.refresh_ns,
          .refresh_measured = source.refresh_measured,
          .shortest_period_ns = source.shortest_period_ns,
          .stuck = anonymous(source.stuck, neutral),
          .unreadable = anonymous(source.unreadable, neutral),
          .without_role = anonymous(source.without_role, neutral)};
}

/// Also without the comparisons of counters that did not move, which would fill pages.
PortFinding anonymous(const PortFinding& port, const Anonymiser& neutral) {
  PortFinding result{
      .port = port.port, .frozen = anonymous(port.frozen, neutral), .pause_resolution = port.pause_resolution};
  for (const SourceFinding& source : port.sources) result.sources.push_back(anonymous(source, neutral));
  for (const Comparison& each : port.comparisons) {
    if (each.idle()) continue;
    result.comparisons.push_back(
        {neutral(each.counter), each.reference, each.least, each.most, each.source, each.growth});
  }
  for (const StreamFinding& stream : port.streams) {
    result.streams.push_back({neutral(stream.name.substr(port.name.size() + 1)), stream.counters, stream.pace});
  }
  return result;
}

class Reporter {
 public:
  explicit Reporter(std::string sysfs_root) : sysfs_root_(std::move(sysfs_root)) {}

  Json describe(const DeviceFinding& finding) {
    const Device& device = finding.device;
    const Anonymiser neutral = anonymiser_for(device);
    const FunctionFacts function = read_function_facts(sysfs_root_, device);
    const auto describe_port = [&](const PortFinding& port) { return describe(device, port, neutral); };
    return {{"device", devices_(device.name)},
            {"card", known(cards_(device.card))},
            {"simulated", device.simulated},
            {"rdma", device.rdma},
            {"family", known(device.driver)},
            {"model", known(neutral(function.model))},
            {"pci_id", known(function.pci_id)},
            {"board_id", known(neutral(setting_text(device.metadata, "board_id")))},
            {"firmware", known(neutral(setting_text(device.metadata, "fw_ver")))},
            {"kernel_driver", known(function.kernel_driver)},
            {"driver_version", known(neutral(function.driver_version))},
            {"driver_out_of_tree", function.out_of_tree},
            {"node_type", device.node_type ? Json(to_string(*device.node_type)) : Json()},
            {"virtual_function", device.virtual_function},
            {"switchdev", device.uplink() != nullptr},
            {"error", known(neutral(finding.failure))},
            {"ports", json::array(finding.ports, describe_port)}};
  }

 private:
  Anonymiser anonymiser_for(const Device& device) {
    Anonymiser neutral;
    neutral.rename(device.name, devices_(device.name));
    for (const Port& port : device.ports) {
      neutral.rename(port.netdev, netdevs_(port.netdev));
      neutral.rename(port.pci_address, "PCI");
      for (const BondMember& member : port.members) neutral.rename(member.netdev, netdevs_(member.netdev));
    }
    for (const std::string& alias : device.aliases) neutral.rename(alias, "ALIAS");
    neutral.rename(sysfs_root_, "/sys");
    if (const char* folders = ::secure_getenv("LD_LIBRARY_PATH")) {  // They may have spaces.
      for (const std::string& folder : split(folders, ':')) neutral.rename(folder, "PATH");
    }
    const std::string host = host_name();
    for (const std::string& name : {host, host.substr(0, host.find('.'))}) neutral.rename(name, "HOST");
    return neutral;
  }

  Json describe(const Device& device, const PortFinding& finding, const Anonymiser& neutral) {
    const Port* port = finding.port && !finding.remote_lid ? device.find_port(*finding.port) : nullptr;
    Metadata settings = port != nullptr ? port->metadata : Metadata{};
    for (const SourceFinding& source : finding.sources) settings.insert(source.metadata.begin(), source.metadata.end());
    Json about{{"port", finding.port},
               {"of_another_node", finding.remote_lid.has_value()},
               {"link_layer", to_string(finding.link_layer)},
               {"rate_bps", known(finding.rate_bps)},
               {"settings", only(kPublicOfPort, settings)}};
    if (port != nullptr) {
      about["kind"] = to_string(port->kind);
      about["link"] = known(links_(port->link));
      about["link_shared"] = port->link_shared;
      about["netdev"] = known(netdevs_(port->netdev));
      about["bond_members"] = json::array(port->members, [&](const BondMember& one) { return netdevs_(one.netdev); });
    }
    about.update(json_of(anonymous(finding, neutral)));
    about.erase("lid");
    about["idle_comparisons"] = std::ranges::count_if(finding.comparisons, &Comparison::idle);
    return about;
  }

  std::string sysfs_root_;
  Numbering devices_{"device"};
  Numbering cards_{"card"};
  Numbering links_{"link"};
  Numbering netdevs_{"netdev"};
};

Json describe_host(const HostFacts& host) {
  return {{"kernel", host.kernel},
          {"distribution", known(host.distribution)},
          {"architecture", host.architecture},
          {"cpu", known(host.cpu)},
          {"container", known(host.container)},
          {"root", host.root},
          {"capabilities", host.capabilities},
          {"seccomp", host.seccomp}};
}

Json describe_run(const Conditions& conditions) {
  const auto& [options, request, duration_ns] = conditions;
  return {{"duration_ns", duration_ns},
          {"firmware_share", request.firmware_share},
          {"sources_named", options.sources},
          {"all_devices", request.selection.devices.empty() && request.selection.excluded.empty()},
          {"all_counters", request.selection.counters.empty()},
          {"allow_bar", options.allow_bar},
          {"allow_clear_on_read", options.allow_clear_on_read},
          {"allow_unverified", options.allow_unverified},
          {"sysfs_is_a_copy", !options.demo && !pmd::sysfs::served_by_kernel(options.sysfs_root)}};
}

}  // namespace

std::string as_report(std::span<const DeviceFinding> findings, const Conditions& conditions) {
  Reporter reporter(conditions.options.sysfs_root);
  return indented(
      {{"rdmascope", RDMASCOPE_VERSION},
       {"left_out", kLeftOutOfReport},
       {"simulated", conditions.options.demo},
       {"host", describe_host(read_host_facts())},
       {"run", describe_run(conditions)},
       {"devices", json::array(findings, [&](const DeviceFinding& device) { return reporter.describe(device); })}});
}

}  // namespace rdmascope::doctor

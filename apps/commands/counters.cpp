#include <fmt/core.h>

#include <algorithm>

#include "apps/cli/output.h"
#include "apps/commands/commands.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/json/json.h"
#include "engine/model/catalog.h"
#include "pmd/netlink/optional_counters.h"
#include "pmd/sysfs/sysfs.h"

namespace rdmascope::commands {
namespace {

namespace netlink = pmd::netlink;

constexpr const char* kNoDevice = "no RDMA device found; load the NIC's RDMA driver, and check with `rdma link`";

struct ChosenPort {
  netlink::PortId id;
  std::string device;

  [[nodiscard]] std::string name() const { return fmt::format("{}/{}", device, id.port); }
};

/// The one port that DEV/PORT names. DEV may be a netdev or PCI address, and PORT may be left out if that is enough.
ChosenPort find_port(netlink::Socket& socket, const std::string& text) {
  const std::string pattern = text.substr(0, text.find('/'));
  const std::vector<Presence> shown = pmd::sysfs::make_discovery({.selection = {.devices = {pattern}}})->scan();
  std::vector<ChosenPort> matches;
  std::vector<std::string> existing;
  for (const netlink::DeviceInfo& device : netlink::list_devices(socket)) {
    const auto known = std::ranges::find(shown, device.name, &Presence::name);
    const bool named = names_device(pattern, known != shown.end() ? *known : Presence{.name = device.name});
    for (const std::uint32_t number : device.ports) {
      const ChosenPort port{{device.index, number}, device.name};
      existing.push_back(port.name());
      if (named && (text == pattern || text == fmt::format("{}/{}", pattern, number))) matches.push_back(port);
    }
  }
  if (existing.empty()) throw Error(kNoDevice);
  if (matches.size() == 1) return matches.front();
  throw UsageError(fmt::format("'{}' names {}; the ports are {}", text, matches.empty() ? "no port" : "several ports",
                               join(existing)));
}

void print(const ChosenPort& port, std::vector<netlink::CounterStatus> counters, std::span<const std::string> only,
           bool as_json) {
  std::vector<std::string> names;
  for (const auto& counter : counters) names.push_back(counter.name);
  const std::string_view family = catalog::recognise(names);
  std::erase_if(counters, [&](const auto& counter) {
    return !counter.optional || (!only.empty() && std::ranges::count(only, counter.name) == 0);
  });

  std::size_t width = 0;
  for (const auto& counter : counters) width = std::max(width, printable(counter.name).size());
  json::Json objects = json::Json::array();
  for (const auto& counter : counters) {
    const Counter meaning = catalog::describe(family, counter.name);
    if (as_json) {
      objects.push_back({{"device", port.device},
                         {"port", port.id.port},
                         {"name", counter.name},
                         {"enabled", counter.enabled},
                         {"role", json::known(meaning.role)}});
    } else {
      const char* state = counter.enabled ? "enabled" : "disabled";
      const std::string line = fmt::format("{:{}}  {:8}  {}", printable(counter.name), width, state, meaning.help);
      cli::print(std::string(trim(line)) + "\n");
    }
  }
  if (as_json) cli::print(json::dump_lines(objects) + "\n");
  if (counters.empty()) log::info(port.name() + " has no optional counters");
}

int show_or_switch(const cli::Arguments& arguments) {
  const std::string action = *arguments.choice("ACTION", {"show", "enable", "disable"});
  if (!netlink::kernel_has_rdma()) throw Error(kNoDevice);
  netlink::Socket socket;
  const ChosenPort port = find_port(socket, *arguments.text("DEV/PORT"));
  std::vector<std::string> names =
      netlink::match_optional(netlink::counter_status(socket, port.id), arguments.list("NAME"), port.name());
  if (action != "show") {
    if (names.empty()) {
      throw UsageError(fmt::format("name the counters to {}, or '*' for all; 'counters show' lists them", action));
    }
    netlink::switch_optional(socket, port.id, names, action == "enable");
    names.clear();
  }
  print(port, netlink::counter_status(socket, port.id), names, arguments.has("json"));
  return 0;
}

}  // namespace

cli::Command counters_command() {
  return {.name = "counters",
          .summary = "Show, enable or disable a port's optional counters",
          .details =
              "Optional counters, such as mlx5's cc_rx_ce_pkts, are off until someone enables them. A change\n"
              "needs root, leaves the port's other counters as they are, and outlasts this command. To have them\n"
              "on only while polling, use --enable-optional.",
          .examples = {"rdmascope counters show mlx5_0/1", "rdmascope counters enable mlx5_0/1 'cc_*'"},
          .options = {{"json", "", "Print JSON"}},
          .operands = {{"ACTION", "show, enable or disable"},
                       {"DEV/PORT", "The port, such as mlx5_0/1"},
                       {.name = "NAME", .help = "Counters, as names or globs", .required = false, .many = true}},
          .run = show_or_switch};
}

}  // namespace rdmascope::commands

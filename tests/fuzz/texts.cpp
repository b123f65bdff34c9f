// The targets that read text: what people type, config files, and the files of /sys and /proc.
#include <array>
#include <cmath>
#include <filesystem>
#include <functional>

#include "apps/cli/config.h"
#include "apps/cli/settings.h"
#include "apps/cli/times.h"
#include "apps/compare/limit.h"
#include "apps/explain/parameters.h"
#include "apps/serve/address.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/records.h"
#include "engine/model/catalog.h"
#include "engine/model/settings.h"
#include "pmd/mad/targets.h"
#include "pmd/netlink/processes.h"
#include "pmd/sysfs/parse.h"
#include "pmd/sysfs/sysfs.h"
#include "tests/fuzz/targets.h"

namespace rdmascope::fuzz {
namespace {

/// A value may be refused with a UsageError, and in no other way.
bool accepts(const std::function<void()>& parse) {
  try {
    parse();
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

cli::Arguments flag(const std::string& name, const std::string& text) {
  cli::Arguments arguments;
  arguments.add(name, {.text = text, .label = "--" + name});
  return arguments;
}

void check_parameters(const cli::Arguments& arguments) {
  for (const auto& parameter : explain::values_of(explain::parameters_from(arguments))) {
    require(std::isfinite(parameter.value) && parameter.value >= 0);
  }
}

using OptionParser = void (*)(const std::string&);
constexpr OptionParser kOptionParsers[] = {
    [](const std::string& text) { require(parse_duration(text) >= 0); },
    [](const std::string& text) { require_text(format_size(parse_size(text))); },
    [](const std::string& text) { require(parse_bit_rate(text) > 0); },
    [](const std::string& text) { require(std::isfinite(parse_percentage(text)) && parse_percentage(text) >= 0); },
    [](const std::string& text) { require(!compare::Limit(text).text().empty()); },
    [](const std::string& text) { check_parameters(flag("parameter", text)); },
    [](const std::string& text) {
      require(pmd::mad::parse_targets({&text, 1}).size() <= pmd::mad::kMostTargets);
    },
    [](const std::string& text) { require(!serve::parse_address(text).host.empty()); },
    [](const std::string& text) { require(!cli::request_from(flag("cores", text)).cores.empty()); },
};

/// One word, taken for the value of each kind of option.
bool option_target(std::string_view input) {
  const std::string text(take_until(input, '\0'));
  return std::ranges::count_if(kOptionParsers, [&](OptionParser parse) { return accepts([&] { parse(text); }); }) != 0;
}

/// A value of --from and --to, for a pipe and for files that begin at several times.
bool time_target(std::string_view input) {
  constexpr std::optional<Nanos> kStarts[] = {std::nullopt, 0, 1'798'196'400 * kSecond, capture::kLatestTime - 1};
  const cli::Arguments arguments = flag("from", std::string(take_until(input, '\0')));
  return std::ranges::count_if(kStarts, [&](std::optional<Nanos> start) {
           return accepts([&] { (void)cli::window_from(arguments, start); });
         }) != 0;
}

bool config_target(std::string_view input) {
  static const cli::Command kCommand{.groups = cli::kLive | cli::kRecordings, .options = {{"trigger", "EXPR"}}};
  cli::Arguments arguments = flag("config", file_of(input));
  return accepts([&] {
    cli::apply_config(kCommand, {}, arguments);
    const plan::Request request = cli::request_from(arguments);
    require(request.period_ns.value_or(1) > 0 && request.firmware_share > 0 && request.firmware_share <= 1);
    check_parameters(arguments);
  });
}

/// A counter's name from a driver or from a file, on its way to a role, a terminal and a CSV file.
bool name_target(std::string_view input) {
  require_text(printable(input));
  require(valid_utf8(valid_utf8(input)) == valid_utf8(input) && csv_cell(input).size() >= input.size());
  for (const char* driver : {"mlx5_core", "ice", "bnxt_en"}) {
    const Counter counter = catalog::describe_statistic(driver, input);
    require(counter.name == input && counter.priority >= -1 && counter.priority <= 7);
  }
  return catalog::find(input).has_value();
}

/// A process's status, stat and cgroup files, with a zero between them.
bool process_target(std::string_view input) {
  for (const std::string name : {"status", "stat", "cgroup"}) write_scratch("proc/7/" + name, take_until(input, '\0'));
  const Process process = pmd::netlink::process_of_task(7, scratch_folder());
  require(valid_utf8(process.command) == process.command && process.job.size() <= 14 && process.pod.size() <= 36);
  require_text(process.job + process.pod);
  return !process.job.empty() || !process.pod.empty();
}

/// One file's text, taken for each kind of attribute.
bool sysfs_target(std::string_view input) {
  using namespace pmd::sysfs;
  std::uint64_t value = 0;
  const bool counted = parse_counter(input, value) == 0;
  // The fast parser agrees with the standard library's.
  const std::string_view digits = input.substr(0, input.find_last_not_of(" \r\n") + 1);
  const auto expected = input.size() < kCounterTextBytes && digits.size() <= 20 ? parse_unsigned(digits) : std::nullopt;
  require(counted == expected.has_value() && value == expected.value_or(0));

  const std::string_view text = trim(input);
  const std::uint64_t rate = parse_rate(text);
  const auto lid = parse_lid(text);
  require(rate <= 1'000'000'000'000'000 && lid != 0 && lid != 0xffff);
  const auto type = parse_node_type(text);
  require(!type || !to_string(*type).empty());
  const bool layer = parse_link_layer(text) != LinkLayer::unknown;
  const bool cpus = parse_number_list(text, 255).has_value();
  return is_pci_address(text) || counted || rate != 0 || lid || type || layer || cpus;
}

/// A ConnectX whose netdev is in a bond. A line of the input is the text of one of these files.
constexpr const char* kTreeFiles[] = {
    "ib/node_type",
    "ib/hca_type",
    "ib/node_desc",
    "ib/parent",
    "ib/sys_image_guid",
    "ib/ports/1/link_layer",
    "ib/ports/1/state",
    "ib/ports/1/rate",
    "ib/ports/1/lid",
    "ib/ports/1/lid_mask_count",
    "ib/ports/1/gids/0",
    "ib/ports/1/gid_attrs/ndevs/0",
    "ib/ports/1/counters/port_rcv_data",
    "ib/ports/1/hw_counters/lifespan",
    "ib/ports/1/hw_counters/np_cnp_sent",
    "ib/ports/2/state",
    "ib/hw_counters/out_of_buffer",
    "0000:3b:00.0/vendor",
    "0000:3b:00.0/numa_node",
    "0000:3b:00.0/sriov_totalvfs",
    "0000:3b:00.0/current_link_speed",
    "0000:3b:00.0/current_link_width",
    "0000:3b:00.0/hwmon/hwmon0/temp1_input",
    "0000:3b:00.0/hwmon/hwmon0/temp1_label",
    "0000:3b:00.0/hwmon/hwmon0/temp1_crit",
    "0000:3b:00.0/net/eth0/phys_port_name",
    "0000:3b:00.0/net/eth0/dev_port",
    "0000:3b:00.0/net/eth0/address",
    "0000:3b:00.0/net/eth0/mtu",
    "class/net/bond0/bonding/slaves",
    "class/net/bond0/speed",
};
constexpr std::pair<const char*, const char*> kTreeLinks[] = {
    {"class/infiniband/mlx5_0", "ib"},
    {"ib/device", "0000:3b:00.0"},
    {"class/net/eth0", "0000:3b:00.0/net/eth0"},
    {"class/net/eth0/device", "0000:3b:00.0"},
    {"class/net/eth0/master", "class/net/bond0"},
};

bool topology_target(std::string_view input) {
  const std::filesystem::path root = scratch_folder();
  // Some texts become parts of paths, which must stay inside the tree.
  if (input.find("..") != std::string_view::npos) return false;
  for (const char* file : kTreeFiles) write_scratch(file, take_until(input, '\n'));
  if (std::filesystem::create_directories(root / "class/infiniband")) {
    for (const auto& [link, target] : kTreeLinks) std::filesystem::create_symlink(root / target, root / link);
  }
  const pmd::Options options{.sysfs_root = root};
  const auto discovery = pmd::sysfs::make_discovery(options);
  const Device device = discovery->describe(discovery->scan().at(0));
  const Survey survey = pmd::sysfs::make_source(options)->survey(device);
  for (const Offer& offer : survey.offers) require(offer.default_period_ns > 0);
  for (const SettingsOffer& settings : survey.settings) (void)settings.read();
  for (const Port& port : device.ports) {
    if (const auto link = PcieLink::from(port.metadata, PcieLink::Of::now)) require(link->payload_bps() > 0);
  }
  return !survey.offers.empty() &&
         std::ranges::any_of(device.ports, [](const Port& port) { return !port.members.empty(); });
}

}  // namespace

std::span<const Target> text_targets() {
  static constexpr Target kTargets[] = {
      {"config", config_target}, {"name", name_target}, {"option", option_target},     {"process", process_target},
      {"sysfs", sysfs_target},   {"time", time_target}, {"topology", topology_target},
  };
  return kTargets;
}

}  // namespace rdmascope::fuzz

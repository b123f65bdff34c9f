#include <fmt/core.h>

#include <set>

#include "engine/base/text.h"
#include "engine/model/catalog.h"
#include "engine/model/roles.h"
#include "engine/model/schema_codec.h"
#include "pmd/ethtool/ethtool.h"
#include "pmd/ethtool/fec.h"
#include "pmd/ethtool/link_settings.h"
#include "pmd/ethtool/statistics_driver.h"
#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::ethtool {
namespace {

/// Leads the name of a statistic if the RDMA port has another counter of that name.
constexpr std::string_view kApart = "netdev.";

/// Where a driver shows a statistic otherwise than as a 64-bit total. The first match holds.
struct Quirk {
  std::string_view driver;
  const char* glob;
  std::uint8_t bits = 64;
  Behaviour behaviour = Behaviour::wraps;
};

// i40e shows each register less its first reading, cut to the register's width.
constexpr Quirk kQuirks[] = {
    {"i40e", "port.?x_bytes", 48},
    {"i40e", "port.?x_size_*", 48},
    {"i40e", "*?x_*cast", 48},
    {"i40e", "veb.*", 48},
    {"i40e", "port.fdir_*_status", 64, Behaviour::gauge},
    {"i40e", "port.?x_lpi_status", 64, Behaviour::gauge},
    {"i40e", "port.fdir_*"},
    {"i40e", "port.*", 32},
    {"i40e", "rx_unknown_protocol", 32},
    {"veth", "peer_ifindex", 64, Behaviour::gauge},
};

Counter describe(const std::string& driver, const std::string& name) {
  Counter counter = catalog::describe_statistic(driver, name);
  for (const Quirk& quirk : kQuirks) {
    if (quirk.driver != driver || !glob_matches(quirk.glob, name)) continue;
    counter.bits = quirk.bits;
    counter.behaviour = quirk.behaviour;
    break;
  }
  return counter;
}

/// mlx5 lists the link's counters on a virtual function too, as zeros.
bool is_never_filled(const Device& device, const std::string& driver, const std::string& name) {
  constexpr const char* kOfTheLink[] = {"*_phy", "?x_prio?_*", "?x_global_pause*", "tx_pause_storm_*", "*_pci_*"};
  return device.virtual_function && driver == "mlx5_core" &&
         std::ranges::any_of(kOfTheLink, [&](const char* glob) { return glob_matches(glob, name); });
}

/// Whether PFC and FEC are the port's own affair.
bool has_own_link(const Device& device, const Port& port) {
  return device.rdma && !device.virtual_function && port.kind != PortKind::representor &&
         port.link_layer == LinkLayer::ethernet;
}

/// A netdev that is to be read for a port.
struct Subject {
  const Device& device;
  const Port& port;
  std::string netdev;
  std::string label;
};

class EthtoolSource final : public Source {
 public:
  explicit EthtoolSource(const Options& options) : root_(options.sysfs_root), named_(options.names_source("ethtool")) {}

  [[nodiscard]] std::string_view name() const override { return "ethtool"; }

  Survey survey(const Device& device) override {
    Survey survey;
    for (const Port& port : device.ports) {
      if (port.is_unused()) continue;
      if (port.netdev.empty()) {
        survey.refusals.push_back({.port = port.number, .reason = "the port has no netdev", .routine = true});
        continue;
      }
      // A bond has no statistics of its own. Pause frames are counted by its members.
      if (port.members.empty()) survey_netdev(survey, {device, port, port.netdev, ""});
      for (const BondMember& member : port.members) survey_netdev(survey, {device, port, member.netdev, member.netdev});
      if (has_own_link(device, port)) offer_settings(survey, device, port);
    }
    return survey;
  }

 private:
  [[nodiscard]] std::string path_of(const std::string& netdev) const { return root_ + "/class/net/" + netdev; }

  [[nodiscard]] std::optional<Netdev> find(const Subject& subject) const {
    if (auto netdev = Netdev::described_by(path_of(subject.netdev))) return netdev;
    // These two were not found through sysfs: a netdev that the user named, and that of a device that /sys hides.
    const Device& device = subject.device;
    const bool hidden = root_ == "/sys" && device.rdma &&
                        ::access((sysfs::devices_directory(root_) + "/" + device.name).c_str(), F_OK) != 0;
    if (!hidden && (device.rdma || !sysfs::served_by_kernel(root_))) return std::nullopt;
    Netdev netdev(hidden ? Netdev::index_of(subject.netdev) : static_cast<int>(device.instance));
    if (netdev.locate() != 0 || netdev.name() != subject.netdev) return std::nullopt;
    return netdev;
  }

  /// What the port's other sources call their counters. Listing the folders asks the device nothing.
  [[nodiscard]] std::set<std::string> rdma_names(const Subject& subject) const {
    std::set<std::string> names;
    if (!subject.device.rdma) return names;
    for (const char* group : {"counters", "counters_ext", "hw_counters"}) {
      const std::string port = fmt::format("{}/ports/{}", subject.device.name, subject.port.number);
      for (auto& name : sysfs::list_directory(sysfs::devices_directory(root_) + "/" + port + "/" + group)) {
        names.insert(std::move(name));
      }
    }
    if (const catalog::Family* family = catalog::find_family(subject.device.driver)) {
      for (const catalog::Row& row : family->rows) names.emplace(row.name);
    }
    return names;
  }

  void offer_settings(Survey& survey, const Device& device, const Port& port) const {
    std::vector<int> indices;
    for (const BondMember& member : port.members.empty() ? std::vector<BondMember>{{port.netdev}} : port.members) {
      const std::optional<Netdev> netdev = find({device, port, member.netdev, ""});
      if (!netdev) return;
      indices.push_back(netdev->index());
    }
    survey.settings.push_back({port.number, "link", Burden::rtnl, [indices] { return read_link_settings(indices); }});
  }

  void survey_netdev(Survey& survey, const Subject& subject) const {
    const auto refuse = [&](const std::string& reason, bool routine, bool transient = false) {
      survey.refusals.push_back({subject.port.number, subject.netdev + ": " + reason, transient, routine});
    };
    std::optional<Netdev> netdev = find(subject);
    if (!netdev) return refuse("it is not a live netdev of this network namespace", true);
    // Asking a driver that has none for its names makes the kernel log a warning.
    if (netdev->statistics_count() == 0) return refuse("its driver has no ethtool statistics", subject.device.rdma);
    Names names;
    if (const int error = names.fetch(*netdev)) return refuse(explain_failure(error), false, error != E2BIG);

    std::map<std::string_view, int> occurrences;
    for (std::uint32_t row = 0; row < names.size(); ++row) ++occurrences[names[row]];
    if (occurrences.size() != names.size()) {
      refuse("statistics that share a name cannot be told apart, and are left out", true);
    }

    const bool everything = named_ || !subject.device.rdma;
    const std::string driver = netdev->driver();
    const std::set<std::string> taken = rdma_names(subject);
    std::vector<Counter> counters;
    std::vector<bool> keep;
    std::map<std::string, std::string> own_names;
    for (std::uint32_t row = 0; row < names.size(); ++row) {
      const std::string name(names[row]);
      Counter& counter = counters.emplace_back(describe(driver, name));
      const bool collides = taken.contains(name);
      if (collides) counter.name.insert(0, kApart);
      keep.push_back(!name.empty() && occurrences[name] == 1 && (everything || (!counter.role.empty() && !collides)));
      if (own_names.size() == kMaxCounters || is_never_filled(subject.device, driver, name)) keep.back() = false;
      if (keep.back()) own_names[counter.name] = name;
    }
    if (own_names.empty()) return refuse("none of its statistics has a known role; --source ethtool reads all", true);
    if (own_names.size() == kMaxCounters)
      refuse(fmt::format("only its first {} statistics are read", kMaxCounters), false);

    survey.offers.push_back({.port = subject.port.number,
                             .scope = subject.label.empty() ? Scope::port : Scope::member,
                             .label = subject.label,
                             .counters = subset(counters, keep),
                             .burden = Burden::rtnl,
                             .default_period_ns = kSecond,
                             .metadata = {{"netdev_driver", driver}},
                             .open = opener(netdev->index(), std::move(own_names), names.size())});
    if (auto fec = has_own_link(subject.device, subject.port) ? offer_fec(netdev->index(), counters) : std::nullopt) {
      const Offer& statistics = survey.offers.back();
      std::tie(fec->port, fec->scope, fec->label) = std::tie(statistics.port, statistics.scope, statistics.label);
      survey.offers.push_back(std::move(*fec));
    }
  }

  static decltype(Offer::open) opener(int index, std::map<std::string, std::string> own_names, std::uint32_t count) {
    return [index, own_names = std::move(own_names), count](std::span<const Counter> chosen) {
      std::vector<std::string> names;
      for (const Counter& counter : chosen) names.push_back(own_names.at(counter.name));
      return std::make_unique<StatisticsDriver>(index, names, count);
    };
  }

  const std::string root_;
  const bool named_;
};

}  // namespace

std::shared_ptr<Source> make_source(const Options& options) { return std::make_shared<EthtoolSource>(options); }

}  // namespace rdmascope::pmd::ethtool

#include "pmd/backends.h"

#include "engine/base/error.h"
#include "pmd/bar/bar.h"
#include "pmd/ethtool/ethtool.h"
#include "pmd/mad/mad.h"
#include "pmd/mlx5/mlx5.h"
#include "pmd/netlink/netlink.h"
#include "pmd/sim/sim.h"
#include "pmd/sysfs/sysfs.h"

namespace rdmascope::pmd {
namespace {

template <class Product>
struct Maker {
  std::string_view name;
  /// May return null if the options leave it nothing to do. It touches no device.
  std::shared_ptr<Product> (*make)(const Options&);
};

// clang-format off
/// The cheapest first.
const std::vector<Maker<Source>> kSources{
    {"sim", sim::make_source},
    {"bar", bar::make_source},
    {"devx", mlx5::make_devx_source},
    {"fwctl", mlx5::make_fwctl_source},
    {"netlink", netlink::make_source},
    {"mad", mad::make_source},
    {"sysfs", sysfs::make_source},
    {"ethtool", ethtool::make_source},
};

/// RDMA devices first, so that a netdev or PCI function stands alone only if it is part of none.
const std::vector<Maker<Discovery>> kDiscoveries{
    {"sim", sim::make_discovery},
    {"sysfs", sysfs::make_discovery},
    {"netlink", netlink::make_discovery},
    {"mad", mad::make_discovery},
    {"ethtool", ethtool::make_discovery},
    {"bar", bar::make_discovery},
};
// clang-format on

/// `--demo` has the simulator and nothing else, so that simulated and real data never share a directory.
bool in_this_world(std::string_view name, const Options& options) { return (name == "sim") == options.demo; }

}  // namespace

std::vector<std::string> source_names() {
  std::vector<std::string> names;
  for (const auto& maker : kSources) names.emplace_back(maker.name);
  return names;
}

Backends make_backends(const Options& options) {
  if (options.names_source("sim") && !options.demo) throw UsageError("source", "sim", "the source 'sim' needs --demo");
  Backends backends;
  for (const auto& [name, make] : kDiscoveries) {
    if (!in_this_world(name, options)) continue;
    if (auto discovery = make(options)) backends.discoveries.push_back(std::move(discovery));
  }
  for (const auto& [name, make] : kSources) {
    const bool wanted = options.demo || options.sources.empty() || options.names_source(name);
    if (!wanted || !in_this_world(name, options)) continue;
    if (auto source = make(options)) backends.sources.push_back(std::move(source));
  }
  return backends;
}

}  // namespace rdmascope::pmd

#include "engine/model/catalog.h"

#include <algorithm>
#include <utility>

#include "engine/base/text.h"
#include "engine/model/families/broadcom.h"
#include "engine/model/families/infiniband.h"
#include "engine/model/families/intel.h"
#include "engine/model/families/nvidia.h"
#include "engine/model/families/others.h"
#include "engine/model/pma.h"

namespace rdmascope::catalog {
namespace {

// find() takes a name that several families share from the first of them.
constexpr Family kFamilies[] = {
    {"ib_pma", "InfiniBand port counters (PMA), any vendor", Layer::pma, kPma},
    {"mlx5", "NVIDIA ConnectX-4 and later", Layer::rdma, kMlx5, 32},
    {"mlx4", "NVIDIA ConnectX-3", Layer::rdma, kMlx4, 32},
    {"irdma", "Intel X722 and E800 series", Layer::rdma, kIrdma},
    {"efa", "AWS Elastic Fabric Adapter", Layer::rdma, kEfa},
    {"bnxt_re", "Broadcom NetXtreme-E", Layer::rdma, kBnxtRe},
    {"erdma", "Alibaba Elastic RDMA", Layer::rdma, kErdma},
    {"hns", "HiSilicon RoCE", Layer::rdma, kHns},
    {"ionic", "AMD Pensando", Layer::rdma, kIonic},
    {"rxe", "Soft-RoCE", Layer::rdma, kRxe},
    {.name = "mlx5_core",
     .title = "NVIDIA ConnectX-4 and later: port and function",
     .layer = Layer::netdev,
     .rows = kMlx5Core,
     .base = "mlx5"},
    {"i40e", "Intel 700 series: port", Layer::netdev, kI40e},
    {"ice", "Intel E800 series: port", Layer::netdev, kIce},
    {.name = "bnxt_en",
     .title = "Broadcom NetXtreme-E: port",
     .layer = Layer::netdev,
     .rows = kBnxtEn,
     .refresh_ns = kSecond},
    {"e1000", "Intel PCI gigabit Ethernet", Layer::netdev, kE1000},
    {.name = "e1000e", .title = "Intel PCIe gigabit Ethernet", .layer = Layer::netdev, .base = "e1000"},
};

constexpr std::string_view kPriority = "{p}";

struct Match {
  const Row* row = nullptr;
  std::int8_t priority = -1;
};

enum class Case : bool { exact, any };

Match match(const Family& family, std::string_view name, Case letters = Case::exact) {
  for (const Row& row : family.rows) {
    std::string pattern = letters == Case::any ? lower_case(row.name) : std::string(row.name);
    std::int8_t priority = -1;
    if (const std::size_t at = pattern.find(kPriority); at < name.size() && name[at] >= '0' && name[at] <= '7') {
      pattern.replace(at, kPriority.size(), 1, name[at]);
      priority = static_cast<std::int8_t>(name[at] - '0');
    } else if (at != std::string::npos) {
      continue;
    }
    if (pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern) {
      return {&row, priority};
    }
  }
  return {};
}

Counter instantiate(const Family& family, const Match& found, std::string_view name) {
  Counter counter = describe(family, *found.row);
  counter.name = name;
  counter.priority = found.priority;
  return counter;
}

Counter describe_by_consensus(std::span<const std::string_view> families, const std::string& name) {
  if (families.empty()) return {.name = name};
  const Counter first = describe(families.front(), name);
  for (const std::string_view family : families) {
    if (describe(family, name).role != first.role) return {.name = name};
  }
  return {.name = name, .role = first.role, .rank = first.rank, .unit = first.unit, .help = first.help};
}

}  // namespace

std::span<const Role> roles() { return kRoles; }
std::span<const Family> families() { return kFamilies; }

const Role* find_role(std::string_view name) {
  const auto* role = std::ranges::find(kRoles, name, &Role::name);
  return role == std::end(kRoles) ? nullptr : role;
}

const Family* find_family(std::string_view name) {
  const auto* family = std::ranges::find(kFamilies, name, &Family::name);
  return family == std::end(kFamilies) ? nullptr : family;
}

Counter describe(const Family& family, const Row& row) {
  const Traits& traits = row.traits;
  Counter counter{.name = std::string(row.name),
                  .role = std::string(row.role),
                  .unit = traits.unit == Unit::unknown ? Unit::events : traits.unit,
                  .scale = traits.scale,
                  .bits = traits.bits != 0 ? traits.bits : family.bits,
                  .refresh_ns = std::max(traits.refresh_ns, family.refresh_ns),
                  .help = std::string(row.help)};
  if (const Role* role = find_role(row.role)) {
    counter.rank = static_cast<std::uint8_t>(static_cast<int>(family.layer) + traits.rank);
    counter.unit = role->unit;
    if (counter.help.empty()) counter.help = role->help;
  }
  if (family.layer == Layer::pma) counter.behaviour = Behaviour::saturates;
  if (traits.gauge) counter.behaviour = Behaviour::gauge;
  return counter;
}

Counter describe(std::string_view family, std::string_view name) {
  const Family* own = find_family(family);
  for (const Family* table = own; table != nullptr; table = find_family(table->base)) {
    if (const Match found = match(*table, name); found.row != nullptr) return instantiate(*table, found, name);
  }
  if (own == nullptr) return {.name = std::string(name)};
  return {.name = std::string(name), .bits = own->bits, .refresh_ns = own->refresh_ns};
}

std::vector<std::string_view> candidates(std::span<const std::string> names) {
  std::vector<std::string_view> best;
  std::pair<std::size_t, std::size_t> best_score;
  for (const Family& family : kFamilies) {
    if (family.layer != Layer::rdma) continue;
    std::size_t known = 0;
    std::size_t own = 0;
    for (const std::string& name : names) {
      const Row* row = match(family, name).row;
      known += row != nullptr ? 1 : 0;
      own += row != nullptr && !row->traits.borrowed ? 1 : 0;
    }
    // A few familiar names among many strange ones are another vendor's, whose widths may differ.
    if (own == 0 || known * 4 < names.size()) continue;
    const std::pair score{known, own};
    if (score > best_score) best.clear();
    if (score >= best_score) best.push_back(family.name);
    best_score = std::max(score, best_score);
  }
  return best;
}

std::string_view recognise(std::span<const std::string> names) {
  const std::vector<std::string_view> best = candidates(names);
  return best.size() == 1 ? best.front() : std::string_view();
}

std::vector<Counter> describe_hw_counters(std::string_view family, std::span<const std::string> names) {
  const auto fitting = family.empty() ? candidates(names) : std::vector<std::string_view>();
  std::vector<Counter> counters;
  for (const std::string& name : names) {
    counters.push_back(family.empty() ? describe_by_consensus(fitting, name) : describe(family, name));
  }
  return counters;
}

std::optional<Counter> find(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const PmaField& field : kPmaFields) {
    if (lower == lower_case(field.name)) return describe("ib_pma", field.counter);
  }
  for (const Family& family : kFamilies) {
    const Match found = match(family, lower, Case::any);
    // Without its family, a prefix proves nothing, and neither does a name that is also another role's.
    if (found.row == nullptr || found.row->name.ends_with('*')) continue;
    if (find_role(lower) != nullptr && found.row->role != lower) continue;
    std::string spelling(found.row->name);
    if (found.priority >= 0) {
      spelling.replace(spelling.find(kPriority), kPriority.size(), std::to_string(found.priority));
    }
    return instantiate(family, found, spelling);
  }
  return std::nullopt;
}

}  // namespace rdmascope::catalog

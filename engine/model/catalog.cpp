#include "engine/model/catalog.h"

#include <algorithm>
#include <utility>

#include "engine/base/text.h"
#include "engine/model/families/amd.h"
#include "engine/model/families/broadcom.h"
#include "engine/model/families/chelsio.h"
#include "engine/model/families/cornelis.h"
#include "engine/model/families/hisilicon.h"
#include "engine/model/families/infiniband.h"
#include "engine/model/families/intel.h"
#include "engine/model/families/microsoft.h"
#include "engine/model/families/nvidia.h"
#include "engine/model/families/others.h"
#include "engine/model/pma.h"

namespace rdmascope::catalog {
namespace {

constexpr PeriodLimit kIrdmaLimit{10 * kMillisecond,
                                  "the driver adds up its statistics without a lock, both on a read and from a timer "
                                  "once a minute, and when the two meet an increase can be counted twice"};
constexpr PeriodLimit kBnxtReLimit{100 * kMillisecond,
                                   "each read is up to two firmware commands, and once one of them fails the driver "
                                   "stops updating its congestion and error counters, for every reader"};

// find() takes a name that several families share from the first of them.
constexpr Family kFamilies[] = {
    {"ib_pma", "InfiniBand port counters (PMA), any vendor", Layer::pma, kPma},
    {"mlx5", "NVIDIA ConnectX-4 and later", Layer::rdma, kMlx5, 32},
    {"mlx4", "NVIDIA ConnectX-3", Layer::rdma, kMlx4, 32},
    {.name = "irdma", .title = "Intel X722 and E800 series", .rows = kIrdma, .period_limit = kIrdmaLimit},
    {"efa", "AWS Elastic Fabric Adapter", Layer::rdma, kEfa},
    {.name = "bnxt_re", .title = "Broadcom NetXtreme-E", .rows = kBnxtRe, .period_limit = kBnxtReLimit},
    {"erdma", "Alibaba Elastic RDMA", Layer::rdma, kErdma},
    {"hns", "HiSilicon RoCE", Layer::rdma, kHns},
    {"ionic", "AMD Pensando", Layer::rdma, kIonic},
    {"rxe", "Soft-RoCE", Layer::rdma, kRxe},
    {"mana", "Microsoft Azure Network Adapter", Layer::rdma, kMana},
    {"hfi1", "Cornelis Omni-Path", Layer::rdma, kHfi1},
    {"cxgb4", "Chelsio T4 to T6 (iWARP)", Layer::rdma, kCxgb4},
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
    {.name = "mlx5e_rep",
     .title = "NVIDIA ConnectX-4 and later: switchdev representor",
     .layer = Layer::netdev,
     .rows = kMlx5Representor,
     .base = "mlx5_core"},
    {.name = "mlx4_en",
     .title = "NVIDIA ConnectX-3: port",
     .layer = Layer::netdev,
     .rows = kMlx4En,
     .refresh_ns = 250 * kMillisecond},
    {.name = "ionic_en",
     .title = "AMD Pensando: port",
     .layer = Layer::netdev,
     .rows = kIonicNetdev,
     .refresh_ns = 5 * kSecond,
     .netdev_driver = "ionic"},
    {.name = "mana_en",
     .title = "Microsoft Azure Network Adapter: port",
     .layer = Layer::netdev,
     .rows = kManaNetdev,
     .netdev_driver = "mana"},
    {.name = "cxgb4_en",
     .title = "Chelsio T4 to T6: port",
     .layer = Layer::netdev,
     .rows = kCxgb4Netdev,
     .netdev_driver = "cxgb4"},
    {"hns3", "HiSilicon: port", Layer::netdev, kHns3},
    {"qede", "Marvell FastLinQ: port", Layer::netdev, kQede},
    {"be2net", "Emulex OneConnect: port", Layer::netdev, kBe2net, 32, kSecond},
};

constexpr std::string_view kPriority = "{p}";

struct Match {
  const Row* row = nullptr;
  std::int8_t priority = -1;
};

enum class Case : bool { exact, any };

bool fits(std::string_view pattern, std::string_view name) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return name == pattern;
  return name.starts_with(pattern.substr(0, star)) && name.substr(star).ends_with(pattern.substr(star + 1));
}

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
    if (fits(pattern, name)) return {&row, priority};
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

Counter describe_statistic(std::string_view driver, std::string_view name) {
  const auto* family = std::ranges::find(kFamilies, driver, &Family::netdev_driver);
  return describe(driver.empty() || family == std::end(kFamilies) ? driver : family->name, name);
}

Counter describe_pma(const Device& device, LinkLayer link_layer, std::string_view name) {
  Counter counter = describe("ib_pma", name);
  const auto* pma = std::ranges::find(kPartialPmas, device.driver, &PartialPma::family);
  if (pma == std::end(kPartialPmas) || pma->only_on.value_or(link_layer) != link_layer) return counter;
  if (pma->only_if_virtual && !device.virtual_function) return counter;
  if (std::ranges::none_of(split(pma->filled, ' '),
                           [&](const auto& glob) { return glob_matches(glob, counter.name); })) {
    counter.role.clear();
    counter.rank = 0;
    counter.help = pma->only_if_virtual ? "The link's, which a virtual function may not read."
                                        : "Always 0: this driver does not fill it.";
  } else if (counter.unit == Unit::bytes && counter.scale.multiplier != pma->bytes_in_a_word) {
    counter.scale.multiplier = pma->bytes_in_a_word;
    counter.help = "Data, in units of " + std::to_string(pma->bytes_in_a_word) + " bytes.";
  }
  return counter;
}

Layer layer_of(const Counter& counter) {
  constexpr int kRanks = static_cast<int>(Layer::netdev);
  const auto layer = static_cast<Layer>(counter.rank / kRanks * kRanks);
  if (counter.rank == kPartialRank) return Layer::netdev;
  return layer == Layer::netdev || layer == Layer::pma ? layer : Layer::rdma;
}

bool speaks_for_port(std::string_view family, LinkLayer link_layer, const Counter& counter) {
  // Its RoCE engine's errors, which its PMA repeats. A damaged frame is dropped before it gets that far.
  if (family == "bnxt_re" && counter.role == "rx_error") return layer_of(counter) == Layer::netdev;
  // mlx5's IPoIB netdev lists the statistics of an Ethernet MAC, which no InfiniBand packet passes.
  constexpr const char* kOfAnEthernetMac[] = {"*pause_*", "wire_*", "rx_error", "*_discard", "ecn_marked_by_nic"};
  return link_layer != LinkLayer::infiniband || layer_of(counter) != Layer::netdev ||
         std::ranges::none_of(kOfAnEthernetMac, [&](const char* glob) { return glob_matches(glob, counter.role); });
}

Nanos safe_period(std::string_view family, Nanos usual) {
  const Family* found = find_family(family);
  return found == nullptr ? usual : std::max(usual, found->period_limit.shortest_default_ns);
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

std::optional<Found> find(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const PmaField& field : kPmaFields) {
    if (lower == lower_case(field.name)) return Found{describe("ib_pma", field.counter), "ib_pma"};
  }
  for (const Family& family : kFamilies) {
    const Match found = match(family, lower, Case::any);
    // Without its family, a wildcard proves nothing, and neither does a name that is also another role's.
    if (found.row == nullptr || found.row->name.find('*') != std::string_view::npos) continue;
    if (find_role(lower) != nullptr && found.row->role != lower) continue;
    std::string spelling(found.row->name);
    if (found.priority >= 0) {
      spelling.replace(spelling.find(kPriority), kPriority.size(), std::to_string(found.priority));
    }
    return Found{instantiate(family, found, spelling), family.name};
  }
  return std::nullopt;
}

}  // namespace rdmascope::catalog

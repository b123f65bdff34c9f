#include "engine/capture/csv/columns.h"

#include <algorithm>

#include "engine/capture/csv/layout.h"
#include "engine/model/catalog.h"
#include "engine/model/node_exporter.h"

namespace rdmascope::capture::csv {
namespace {

/// `ethtool -S` and /sys/class/net have these names too, and there they may leave RDMA out.
constexpr std::string_view kNetdevNames[] = {"rx_bytes", "tx_bytes", "rx_packets", "tx_packets"};

/// A kernel name is in the hardware's unit. Each rank leaves room ahead of it for a wider twin.
std::optional<Meaning> kernel_counter(std::string_view name) {
  const auto found = catalog::find(name);
  return found ? std::optional(Meaning{*found, {2 * found->rank + 2, found->family}}) : std::nullopt;
}

/// A role's column is in the role's unit, and already holds the sum of its counters.
Meaning role_column(const catalog::Role& role) {
  const std::string name(role.name);
  Meaning meaning{{.name = name, .role = name, .unit = role.unit, .help = std::string(role.help)}};
  if (std::ranges::count(kNetdevNames, name) != 0) meaning.origin.doubt = std::numeric_limits<int>::max();
  // It may be a kernel name too, such as out_of_buffer, which wraps at 32 bits.
  if (const auto known = catalog::find(name); known && known->scale == Scale{}) {
    meaning.counter.bits = known->bits;
    meaning.counter.behaviour = known->behaviour;
  }
  if (role.unit == Unit::percent || role.unit == Unit::flows) meaning.counter.behaviour = Behaviour::gauge;
  if (role.unit == Unit::seconds) {
    meaning.counter.scale = {1, kSecond};
    meaning.notation = Notation::fraction;
    meaning.factor = kSecond;
  }
  return meaning;
}

std::optional<Meaning> metric(const std::string& name) {
  std::optional<Meaning> meaning;
  if (const auto* node = std::ranges::find(kNodeMetrics, name, &NodeMetric::metric); node != std::end(kNodeMetrics)) {
    meaning = kernel_counter(node->counter);
    if (meaning) meaning->counter.scale = {};
  }
  for (const catalog::Role& role : catalog::roles()) {
    if (name == "rdmascope_" + std::string(role.name) + (role.unit == Unit::seconds ? "_seconds_total" : "_total"))
      meaning = role_column(role);
  }
  if (!meaning) return std::nullopt;
  meaning->counter.name = name;
  meaning->origin = {meaning->origin.family.empty() ? 0 : meaning->origin.doubt, "Prometheus"};
  meaning->notation = Notation::shortest;
  return meaning;
}

}  // namespace

std::optional<Meaning> meaning_of(std::string_view name) {
  const std::string normal = normal_name(name);
  if (const catalog::Role* role = catalog::find_role(normal)) return role_column(*role);
  if (normal.ends_with("_total") && (normal.starts_with("node_") || normal.starts_with("rdmascope_")))
    return metric(normal);
  if (auto meaning = kernel_counter(normal)) return meaning;
  if (auto meaning = kernel_counter(name)) return meaning;
  // UFM and ibdiagnet add this to the name of a field of PortCountersExtended.
  if (!normal.ends_with("extended")) return std::nullopt;
  auto twin = kernel_counter(normal_name(normal.substr(0, normal.rfind("extended"))));
  if (!twin || twin->origin.family != "ib_pma") return std::nullopt;
  twin->counter.name += "_extended";
  twin->counter.bits = 64;
  --twin->origin.doubt;
  return twin;
}

}  // namespace rdmascope::capture::csv

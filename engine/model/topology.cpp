#include "engine/model/topology.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "engine/model/roles.h"
#include "engine/model/settings.h"

namespace rdmascope {
namespace {

constexpr auto kLinkRolePrefixes = std::to_array<std::string_view>(
    {"pause_", "link_", "wire_", "fec_", "phy_", "corrected_bits", "symbol_error", "rx_error", "buffer_overrun"});

bool is_discard_role(std::string_view role) { return role == "rx_discard" || role == "tx_discard"; }

bool is_local_port(const Schema& stream) { return stream.scope == Scope::port || stream.scope == Scope::member; }

template <class Map>
const typename Map::mapped_type& find_or_empty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type kEmpty;
  const auto found = map.find(key);
  return found == map.end() ? kEmpty : found->second;
}

}  // namespace

bool is_link_role(std::string_view role) {
  return std::ranges::any_of(kLinkRolePrefixes, [&](std::string_view prefix) { return role.starts_with(prefix); });
}

void Topology::expect(const Schema& stream) {
  if (counts_queues(stream.scope)) return;
  const Row row = row_of(stream);
  const auto [entry, added] = rows_.try_emplace(row);
  Schema& known = entry->second.schema;
  if (added) {
    known = stream;
    known.counters = {};
  }
  if (!is_local_port(stream)) return;
  entry->second.virtual_function = setting_text(stream.metadata, "function") == "virtual";
  ports_of_device_[{stream.host, stream.device}].insert(row);
  // A member's link may be its own, and not the bond's.
  if (stream.link.empty() || (stream.scope == Scope::member && !known.link.empty())) return;
  ports_of_link_[{stream.host, known.link}].erase(row);
  known.link = stream.link;
  ports_of_link_[{stream.host, known.link}].insert(row);
}

void Topology::add(StreamId id, const Schema& stream) {
  if (counts_queues(stream.scope)) return;
  expect(stream);
  Stream& added = streams_[id] = {&stream};
  for (const RoleSum& sum : role_sums(stream.counters, PartialRoles::include)) {
    const Counter& counter = stream.counters[sum.counters[0]];
    if (sum.gauge || !catalog::speaks_for_port(stream.driver, stream.link_layer, counter)) continue;
    added.roles[sum.role] = {std::max(stream.period_ns, counter.refresh_ns), catalog::layer_of(counter)};
    if (is_link_role(sum.role)) link_readers_[{stream.host, sum.role}].insert(id);
  }
  rows_.at(row_of(stream)).streams.push_back(id);
}

void Topology::remove(StreamId id) {
  const auto stream = streams_.extract(id);
  if (!stream) return;
  const Schema& schema = *stream.mapped().schema;
  std::erase(rows_.at(row_of(schema)).streams, id);
  for (const auto& [role, reading] : stream.mapped().roles) {
    if (is_link_role(role)) link_readers_[{schema.host, role}].erase(id);
  }
}

std::vector<Topology::Row> Topology::rows_of(const Schema& stream) const {
  if (counts_queues(stream.scope)) return {};
  std::vector<Row> rows;
  if (stream.scope == Scope::device) {
    const std::set<Row>& ports = find_or_empty(ports_of_device_, {stream.host, stream.device});
    for (const Row& port : ports) {
      if (stream.link.empty() ? ports.size() == 1 : describe(port).link == stream.link) rows.push_back(port);
    }
  }
  return rows.empty() ? std::vector{row_of(stream)} : rows;
}

std::set<Topology::Row> Topology::rows_near(const Schema& stream) const {
  if (counts_queues(stream.scope)) return {};
  std::set<Row> rows{row_of(stream)};
  if (stream.scope == Scope::remote) return rows;
  if (const Row device{stream.host, stream.device + "/-"}; rows_.contains(device)) rows.insert(device);
  const bool of_link = std::ranges::any_of(stream.counters, is_link_role, &Counter::role);
  for (const Row& port : find_or_empty(ports_of_device_, {stream.host, stream.device})) {
    for (const Row& row : of_link ? link_rows(port) : std::vector{port}) rows.insert(row);
  }
  return rows;
}

std::vector<Topology::Row> Topology::link_rows(const Row& row) const {
  const std::set<Row>& rows = find_or_empty(ports_of_link_, {row.first, describe(row).link});
  return rows.contains(row) ? std::vector(rows.begin(), rows.end()) : std::vector{row};
}

std::vector<StreamId> Topology::fastest_first(std::vector<StreamId> ids, std::string_view role) const {
  std::ranges::stable_sort(ids, {}, [&](StreamId id) { return reading(id, role).resolution_ns; });
  return ids;
}

Topology::Join Topology::join_own(const Row& row, std::string_view role) const {
  const Entry& entry = rows_.at(row);
  std::vector<StreamId> candidates = entry.streams;
  if (is_local_port(entry.schema)) {
    const Entry& device = find_or_empty(rows_, {row.first, entry.schema.device + "/-"});
    candidates.insert(candidates.end(), device.streams.begin(), device.streams.end());
  }
  std::vector<StreamId> own;
  std::map<std::string, std::vector<StreamId>> members;
  for (const StreamId id : candidates) {
    const Stream& stream = streams_.at(id);
    if (!stream.roles.contains(role)) continue;
    const std::vector<Row> rows = rows_of(*stream.schema);
    if (std::ranges::find(rows, row) == rows.end()) continue;
    (stream.schema->scope == Scope::member ? members[stream.schema->label] : own).push_back(id);
  }

  const auto counted_by = [&](catalog::Layer layer) {
    return [&, layer](StreamId id) { return reading(id, role).layer == layer; };
  };
  // On Ethernet the PMA's errors are a narrow copy of others at best.
  const bool only_pma = members.empty() && std::ranges::all_of(own, counted_by(catalog::Layer::pma));
  if (entry.schema.link_layer == LinkLayer::ethernet && (is_link_role(role) || is_discard_role(role)) && !only_pma)
    std::erase_if(own, counted_by(catalog::Layer::pma));

  Join join;
  // An RDMA engine drops other packets than its port does, so neither count may hide the other.
  std::vector<StreamId> of_engine;
  if (is_discard_role(role) && (!members.empty() || std::ranges::any_of(own, counted_by(catalog::Layer::netdev)))) {
    std::ranges::copy_if(own, std::back_inserter(of_engine), counted_by(catalog::Layer::rdma));
    std::erase_if(own, counted_by(catalog::Layer::rdma));
  }
  // What a bond's own stream has of a link role is one member's.
  if (!members.empty() && (own.empty() || is_link_role(role))) {
    for (auto& [label, ids] : members) join.parts.push_back(fastest_first(std::move(ids), role));
    join.members = members.size();
  } else if (!own.empty()) {
    join.parts.push_back(fastest_first(std::move(own), role));
    // Of the ports that share a device's counters, the uplink owns them. In switchdev mode it is the last.
    const Row owner = std::ranges::max(rows_of(*streams_.at(join.parts[0][0]).schema), {},
                                       [&](const Row& one) { return describe(one).port; });
    if (owner != row) join.owner = owner.second;
  }
  if (!of_engine.empty()) join.parts.push_back(fastest_first(std::move(of_engine), role));
  return join;
}

std::optional<Topology::Row> Topology::find_lender(const Row& row, std::string_view role) const {
  const std::set<Row>& link = find_or_empty(ports_of_link_, {row.first, describe(row).link});
  if (link.size() < 2 || !link.contains(row)) return std::nullopt;
  std::optional<Row> virtual_function;
  for (const StreamId id : find_or_empty(link_readers_, {row.first, std::string(role)})) {
    for (Row& other : rows_of(*streams_.at(id).schema)) {
      if (other == row || !link.contains(other)) continue;
      if (!rows_.at(other).virtual_function) return other;
      if (!virtual_function) virtual_function = std::move(other);
    }
  }
  return virtual_function;
}

Topology::Join Topology::join(const Row& row, std::string_view role) const {
  Join own = join_own(row, role);
  // What a virtual function shows of its link may be all zeros, so a physical function comes first.
  if (!is_link_role(role) || (!own.parts.empty() && !rows_.at(row).virtual_function)) return own;
  const std::optional<Row> lender = find_lender(row, role);
  if (!lender || (!own.parts.empty() && rows_.at(*lender).virtual_function)) return own;
  Join borrowed = join_own(*lender, role);
  if (borrowed.owner.empty()) borrowed.owner = lender->second;
  return borrowed;
}

}  // namespace rdmascope

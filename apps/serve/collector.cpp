#include "apps/serve/collector.h"

#include <algorithm>

#include "engine/analysis/siblings.h"
#include "engine/model/catalog.h"

namespace rdmascope::serve {
namespace {

void count_flags(StreamSnapshot& seen, Flags any, std::span<const Flags> flags) {
  for (std::size_t i = 0; i < kFlagNames.size(); ++i) seen.flagged_frames[i] += (any & kFlagNames[i].flag) != 0 ? 1 : 0;
  if ((any & kReset) == 0) return;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if ((flags[i] & kReset) != 0) ++seen.resets[i];
  }
}

}  // namespace

/// A bond's members add up, except that it is as paused as its worst member.
Wide Collector::Total::value() const {
  Wide counted = 0;
  for (const Part& part : parts) {
    const Wide own = part.role->tally->value - part.from;
    counted = part.role->sum.unit == Unit::seconds ? std::max(counted, own) : counted + own;
  }
  return earlier + counted;
}

Collector::Collector(Nanos peak_window, const analysis::Parameters& parameters, std::size_t most_owners)
    : activity_(peak_window),
      owners_(most_owners),
      analyzer_({.parameters = parameters,
                 .most_episodes = 0,
                 .on_episode = [this](const analysis::Episode& episode) { activity_.count(episode); },
                 .tap = &activity_}) {}

void Collector::begin_stream(StreamId id, const Schema& schema) {
  if (schema.scope == Scope::owner) return owners_.begin_stream(id, schema);
  Stream& stream = streams_[id];
  stream.seen.schema = std::make_shared<Schema>(schema);
  for (RoleSum& sum : role_sums(schema.counters)) {
    if (sum.gauge || counts_queues(schema.scope)) continue;
    std::string name = schema.name;
    for (const std::uint32_t counter : sum.counters) name += '/' + schema.counters[counter].name;
    stream.roles.push_back({std::move(sum), &tallies_[name]});
  }
  topology_.add(id, *stream.seen.schema);
  join_roles(schema);
  analyzer_.begin_stream(id, schema);
}

void Collector::end_stream(StreamId id) {
  if (!streams_.contains(id)) return owners_.end_stream(id);
  topology_.remove(id);
  join_roles(*streams_.at(id).seen.schema);
  streams_.erase(id);
  analyzer_.end_stream(id);
}

void Collector::join_roles(const Schema& changed) {
  for (const Topology::Row& row : topology_.rows_near(changed)) {
    std::map<std::string, Total>& totals = totals_[row];
    for (const catalog::Role& known : catalog::roles()) {
      const Topology::Join join = topology_.join(row, known.name);
      if (join.parts.empty() && !totals.contains(std::string(known.name))) continue;
      Total& total = totals[std::string(known.name)];
      total = {.earlier = total.value(), .owner = join.owner};
      for (const std::vector<StreamId>& part : join.parts) {
        // A total needs no speed, so the counters that fit the role best come before the fastest.
        std::optional<std::pair<std::uint8_t, Total::Part>> best;
        for (const StreamId id : part) {
          const Stream& stream = streams_.at(id);
          const auto role = std::ranges::find(stream.roles, known.name, [](const Role& one) { return one.sum.role; });
          if (role == stream.roles.end()) continue;
          const std::uint8_t rank = stream.seen.schema->counters[role->sum.counters.front()].rank;
          if (!best || rank < best->first) best = {rank, {id, &*role, role->tally->value}};
        }
        if (best) total.parts.push_back(best->second);
      }
    }
  }
}

void Collector::frames(StreamId id, const FrameBlock& block) {
  if (block.frames == 0) return;
  if (!streams_.contains(id)) return owners_.frames(id, block);
  Stream& stream = streams_.at(id);
  StreamSnapshot& seen = stream.seen;
  const std::size_t latest = block.frames - 1;
  seen.values.assign(block.values_of(latest), block.values_of(latest) + block.counters);
  seen.flags.assign(block.flags_of(latest), block.flags_of(latest) + block.counters);

  const bool first = seen.frames == 0;
  seen.frames += block.frames;
  for (std::size_t i = 0; i < block.frames; ++i) {
    const FrameHeader& header = block.headers[i];
    seen.lost += header.lost;
    seen.read_ns += header.read_ns;
    if (header.flags != 0) count_flags(seen, header.flags, {block.flags_of(i), block.counters});
  }

  for (const Role& role : stream.roles) {
    Tally& tally = *role.tally;
    // A new period or a link's change of state replaces a stream, and what was counted between the two matters.
    if (first && block.headers[0].seq - block.headers[0].lost != tally.next_seq) tally.last.reset();
    tally.next_seq = block.headers[latest].seq + 1;
    // Totals never fall, so the first reading and the latest frame say everything.
    for (std::size_t i = 0; !tally.last && i < block.frames; ++i) {
      const RoleValue value = role_value(role.sum, block.values_of(i), block.flags_of(i));
      if ((value.flags & kMissing) == 0) tally.last = value.total;
    }
    const Wide now = role_value(role.sum, seen.values.data(), seen.flags.data()).total;
    if (!tally.last || now <= *tally.last) continue;
    tally.value += (now - *tally.last) * role.sum.scale.multiplier * kRoleScale.divisor / role.sum.scale.divisor;
    tally.last = now;
  }
  analyzer_.frames(id, block);
}

void Collector::add_totals(PortSnapshot& port, const Topology::Row& row, const std::set<StreamId>& up) const {
  const auto is_fresh = [&](const Total::Part& part) {
    const StreamSnapshot& seen = streams_.at(part.stream).seen;
    // A saturated counter stands still, which would read as a rate of 0.
    return up.contains(part.stream) && !seen.values.empty() &&
           (role_value(part.role->sum, seen.values.data(), seen.flags.data()).flags & (kMissing | kSaturated)) == 0;
  };
  for (const auto& [role, total] : totals_.at(row)) {
    if (total.parts.empty() || !std::ranges::all_of(total.parts, is_fresh)) continue;
    port.role_totals[role] = total.value();
    if (!total.owner.empty()) port.owners[role] = total.owner;
  }
}

Snapshot Collector::snapshot(std::span<const ring::Feed::Stream> streams, bool engine_running) const {
  Snapshot snapshot{.engine_running = engine_running};
  std::set<StreamId> up;
  std::set<Topology::Row> rows;
  for (const ring::Feed::Stream& live : streams) {
    if (live.status.state == ring::WriterState::live) up.insert(live.id);
    const auto found = streams_.find(live.id);
    if (found == streams_.end()) continue;
    StreamSnapshot& copy = snapshot.streams.emplace_back(found->second.seen);
    copy.status = live.status;
    copy.origins = live.origins;
    if (!copy.up()) continue;
    for (const Topology::Row& row : topology_.rows_of(*copy.schema)) {
      rows.insert(row);
      // A device's stream does not know the port that it is joined to.
      const bool own = row == Topology::row_of(*copy.schema);
      std::shared_ptr<const Schema>& schema = snapshot.ports[row.second].schema;
      if (own && (!schema || schema->scope == Scope::member)) schema = copy.schema;
    }
  }
  for (const Topology::Row& row : rows) {
    PortSnapshot& port = snapshot.ports[row.second];
    if (!port.schema) port.schema = std::make_shared<Schema>(topology_.describe(row));
    add_totals(port, row, up);
  }
  add_activity(snapshot);
  snapshot.owners = owners_.snapshot(up);
  return snapshot;
}

void Collector::add_activity(Snapshot& snapshot) const {
  std::map<analysis::PortId, ActivitySnapshot*> shown;
  std::vector<const analysis::PortInfo*> rails;
  for (const analysis::PortInfo& info : analyzer_.ports()) {
    const auto port = snapshot.ports.find(info.name);
    if (port == snapshot.ports.end() || port->second.schema->host != info.host) continue;
    port->second.activity = activity_.snapshot(info);
    port->second.activity.conditions = analyzer_.recent_conditions(info.id);
    shown[info.id] = &port->second.activity;
    rails.push_back(&(port->second.info = info));
  }
  for (const analysis::Finding& finding : analysis::compare_siblings(rails)) {
    for (const analysis::PortId id : finding.ports)
      shown.at(id)->conditions.push_back({finding.kind, finding.severity});
  }
  for (const analysis::Episode& episode : analyzer_.open_episodes()) {
    if (!episode.ongoing || !shown.contains(episode.port_id)) continue;
    Nanos& length = shown[episode.port_id]->causes[static_cast<std::size_t>(episode.cause)].ongoing_ns;
    length = std::max(length, episode.length());
  }
}

}  // namespace rdmascope::serve

#include "apps/serve/collector.h"

#include <tuple>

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

Collector::Collector(Nanos peak_window)
    : activity_(peak_window),
      analyzer_({.most_episodes = 0,
                 .on_episode = [this](const analysis::Episode& episode) { activity_.count(episode); },
                 .tap = &activity_}) {}

void Collector::begin_stream(StreamId id, const Schema& schema) {
  Stream& stream = streams_[id];
  stream.seen.schema = std::make_shared<Schema>(schema);
  stream.port_name = schema.port_name();
  for (RoleSum& sum : role_sums(schema.counters)) {
    if (sum.gauge || !schema.label.empty()) continue;
    std::string name = schema.name;
    for (const std::uint32_t counter : sum.counters) name += '/' + schema.counters[counter].name;
    stream.roles.push_back({.sum = std::move(sum), .name = std::move(name)});
  }
  assign_roles(stream.port_name);
  analyzer_.begin_stream(id, schema);
}

void Collector::end_stream(StreamId id) {
  const std::string port_name = streams_.at(id).port_name;
  streams_.erase(id);
  assign_roles(port_name);
  analyzer_.end_stream(id);
}

void Collector::assign_roles(const std::string& port_name) {
  using Merit = std::tuple<std::uint8_t, Nanos>;  // The least is the best.
  std::map<std::string, std::pair<Merit, RoleSource*>> best;
  std::vector<RoleSource*> all;
  for (auto& [id, stream] : streams_) {
    if (stream.port_name != port_name) continue;
    const Schema& schema = *stream.seen.schema;
    for (RoleSource& role : stream.roles) {
      const Merit merit{schema.counters[role.sum.counters.front()].rank, schema.period_ns};
      auto& holder = best.try_emplace(role.sum.role, merit, &role).first->second;
      if (merit < holder.first) holder = {merit, &role};
      all.push_back(&role);
    }
  }
  for (RoleSource* role : all) {
    const bool chosen = best.at(role->sum.role).second == role;
    role->total = chosen ? &role_totals_[{port_name, role->sum.role}] : nullptr;
    if (!chosen) role->last.reset();
  }
}

void Collector::frames(StreamId id, const FrameBlock& block) {
  if (block.frames == 0) return;
  Stream& stream = streams_.at(id);
  StreamSnapshot& seen = stream.seen;
  const std::size_t latest = block.frames - 1;
  seen.values.assign(block.values_of(latest), block.values_of(latest) + block.counters);
  seen.flags.assign(block.flags_of(latest), block.flags_of(latest) + block.counters);

  seen.frames += block.frames;
  for (std::size_t i = 0; i < block.frames; ++i) {
    const FrameHeader& header = block.headers[i];
    seen.lost += header.lost;
    seen.read_ns += header.read_ns;
    if (header.flags != 0) count_flags(seen, header.flags, {block.flags_of(i), block.counters});
  }

  for (RoleSource& role : stream.roles) {
    if (role.total == nullptr) continue;
    RoleTotal& total = *role.total;
    // A link's change of state replaces its streams, so what was counted between two of them matters.
    const bool goes_on = block.headers[0].seq == total.next_seq && block.headers[0].lost == 0;
    if (!role.last && goes_on && total.feeder == role.name) role.last = total.last;
    // Totals never fall, so the first reading and the latest frame say everything.
    for (std::size_t i = 0; !role.last && i < block.frames; ++i) {
      const RoleValue value = role_value(role.sum, block.values_of(i), block.flags_of(i));
      if ((value.flags & kMissing) == 0) role.last = value.total;
    }
    const Wide now = role_value(role.sum, seen.values.data(), seen.flags.data()).total;
    if (!role.last) continue;
    if (now > *role.last) {
      total.value += (now - *role.last) * role.sum.scale.multiplier * kRoleScale.divisor / role.sum.scale.divisor;
      role.last = now;
    }
    total.feeder = role.name;
    total.next_seq = block.headers[latest].seq + 1;
    total.last = *role.last;
  }
  analyzer_.frames(id, block);
}

Snapshot Collector::snapshot(std::span<const ring::Feed::Stream> streams, bool engine_running) const {
  Snapshot snapshot{.engine_running = engine_running};
  for (const ring::Feed::Stream& live : streams) {
    const auto found = streams_.find(live.id);
    if (found == streams_.end()) continue;
    const Stream& stream = found->second;
    StreamSnapshot& copy = snapshot.streams.emplace_back(stream.seen);
    copy.status = live.status;
    copy.origins = live.origins;
    if (!copy.up() || !copy.schema->label.empty()) continue;

    PortSnapshot& port = snapshot.ports[stream.port_name];
    if (!port.schema) port.schema = copy.schema;
    for (const RoleSource& role : stream.roles) {
      if (!role.last) continue;
      // A saturated counter stands still, which would read as a rate of 0.
      const Flags flags = role_value(role.sum, copy.values.data(), copy.flags.data()).flags;
      if ((flags & (kMissing | kSaturated)) == 0) port.role_totals[role.sum.role] = role.total->value;
    }
  }
  add_activity(snapshot);
  return snapshot;
}

void Collector::add_activity(Snapshot& snapshot) const {
  std::map<analysis::PortId, ActivitySnapshot*> shown;
  for (const analysis::PortInfo& info : analyzer_.ports()) {
    const auto port = snapshot.ports.find(info.name);
    if (port == snapshot.ports.end() || port->second.schema->host != info.host) continue;
    port->second.activity = activity_.snapshot(info);
    shown[info.id] = &port->second.activity;
  }
  for (const analysis::Episode& episode : analyzer_.open_episodes()) {
    if (!episode.ongoing || !shown.contains(episode.port_id)) continue;
    Nanos& length = shown[episode.port_id]->causes[static_cast<std::size_t>(episode.cause)].ongoing_ns;
    length = std::max(length, episode.length());
  }
}

}  // namespace rdmascope::serve

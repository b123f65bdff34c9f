#include "engine/record/watch.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace rdmascope::record {
namespace {

constexpr double kLullShare = 0.25;

}  // namespace

bool Watch::judge(double excess, double most_credit, Nanos from, Nanos to) noexcept {
  const double margin = trigger_->above ? excess : -excess;
  const bool holds = margin > 0 || (trigger_->inclusive && margin == 0);
  if (!holding_since_) {
    if (!holds) {
      *edge_ = {.arming = Arming::armed};
      return false;
    }
    // The time between two streams may be as long as a lull.
    const bool goes_on = trigger_->edge && to_seconds(std::abs(from - edge_->judged_until)) <=
                                               kLullShare * to_seconds(trigger_->duration);
    holding_since_ = goes_on ? edge_->holding_since.value_or(from) : from;
    credit_ = 0;
  }
  credit_ = std::min(credit_ + margin, most_credit);
  const bool broken = credit_ < 0 || (!holds && most_credit == 0);
  const bool fired =
      holds && to - *holding_since_ >= trigger_->duration && (!trigger_->edge || edge_->arming == Arming::armed);
  if (fired) began_ns_ = *holding_since_;
  if (broken || fired) edge_->arming = broken ? Arming::armed : Arming::unarmed;
  // An edge's condition goes on holding, so that a stray sample does not arm it again.
  if (broken || (fired && !trigger_->edge)) holding_since_.reset();
  edge_->holding_since = holding_since_;
  edge_->judged_until = to;
  return fired;
}

bool Watch::fires(const rate::Interval& interval, Nanos refresh_ns) noexcept {
  if (interval.trust == rate::Trust::none) return fires(std::nullopt, interval.end_ns);
  const Nanos length = std::max(interval.length(), interval.amount > 0 ? refresh_ns : 0);
  return judge(interval.amount - threshold_ * static_cast<double>(length) / kSecond,
               kLullShare * threshold_ * to_seconds(trigger_->duration), interval.start_ns, interval.end_ns);
}

bool Watch::fires(std::optional<double> level, Nanos time) noexcept {
  if (!level && std::exchange(holding_since_, std::nullopt)) edge_->holding_since.reset();
  return level && judge(*level - threshold_, 0, time, time);
}

void WatchList::begin_stream(StreamId id, const Schema& schema) {
  if (triggers_.empty()) return;
  topology_.add(id, streams_.emplace(id, Stream{schema, rate::SampleClock(schema)}).first->second.schema);
  assigned_ = false;
}

void WatchList::end_stream(StreamId id) {
  topology_.remove(id);
  streams_.erase(id);
  assigned_ = false;
}

bool WatchList::watches(const Trigger& trigger) const {
  return std::ranges::any_of(
      streams_, [&](const auto& stream) { return subject_of(trigger, stream.second.schema, topology_).has_value(); });
}

Nanos WatchList::earliest_edge(Nanos time) const {
  for (const auto& [key, edge] : edges_) {
    const bool pending = key.first->edge && edge.arming == Watch::Arming::armed && edge.holding_since;
    if (pending) time = std::min(time, *edge.holding_since);
  }
  return time;
}

/// A stream that was watched before keeps its state.
void WatchList::assign() {
  bonds_.clear();
  for (const Trigger& trigger : triggers_) {
    std::map<Topology::Row, std::map<std::string, Entry*>> members;
    for (auto& [id, stream] : streams_) {
      auto entry = std::ranges::find(stream.entries, &trigger, &Entry::trigger);
      if (entry == stream.entries.end()) {
        const std::optional<Subject> subject = subject_of(trigger, stream.schema, topology_);
        if (!subject) continue;
        const Watch watch(trigger, subject->threshold, edges_[{&trigger, trigger.edge ? stream.schema.name : ""}]);
        entry = stream.entries.insert(entry,
                                      {&trigger, {subject->sum, stream.schema, rate::Channel::Latency::none}, watch});
      }
      entry->bond = nullptr;
      if (stream.schema.scope != Scope::member || entry->channel.sum().gauge) continue;
      members[Topology::row_of(stream.schema)].try_emplace(stream.schema.label, &*entry);
    }
    for (const auto& [row, entries] : members) {
      const Entry& first = *entries.begin()->second;
      Bond& bond = bonds_.emplace_back(Bond{{entries.size(), first.channel.sum().unit}, first.watch});
      for (std::size_t member = 0; const auto& [label, entry] : entries) {
        entry->bond = &bond;
        entry->member = member++;
      }
    }
  }
  assigned_ = true;
}

bool WatchList::fires(Entry& entry, const rate::Channel::Input& input) {
  const RoleSum& sum = entry.channel.sum();
  if (sum.gauge) {
    const RoleValue value = role_value(sum, input.block.values, input.block.flags);
    const double level = static_cast<double>(value.total) * sum.scale.factor();
    return entry.watch.fires(value.flags == 0 ? std::optional(level) : std::nullopt, input.block.headers->time_ns);
  }
  entry.channel.read(input);
  entry.channel.take(intervals_, false);
  if (entry.bond != nullptr) {
    entry.bond->adder.add(entry.member, intervals_);
    entry.bond->adder.take(intervals_, false);
  }
  Watch& watch = entry.deciding_watch();
  const Nanos refresh_ns = entry.bond != nullptr ? 0 : entry.channel.resolution_ns(0);
  bool fired = false;
  for (const rate::Interval& interval : intervals_) fired |= watch.fires(interval, refresh_ns);
  return fired;
}

void WatchList::frames(StreamId id, const FrameBlock& block, const Fire& fire) {
  if (triggers_.empty() || block.frames == 0) return;
  if (!assigned_) assign();
  Stream& stream = streams_.at(id);
  if (stream.entries.empty()) return;
  const std::span<const rate::Timing> timings = stream.clock.judge({block.headers, block.frames});
  // Frame by frame, so that an event has the time of the frame that made it.
  for (std::size_t frame = 0; frame < block.frames; ++frame) {
    const FrameBlock one{1, block.counters, block.headers + frame, block.values_of(frame), block.flags_of(frame)};
    for (Entry& entry : stream.entries) {
      rate::Hint hint{};
      if (fires(entry, {one, timings.subspan(frame, 1), {&hint, 1}, stream.clock.period()}))
        fire(*entry.trigger, entry.deciding_watch().began_ns(), one.headers->time_ns);
    }
  }
}

}  // namespace rdmascope::record

#include "engine/poll/stream_set.h"

#include <algorithm>
#include <utility>

namespace rdmascope::poll {
namespace {

constexpr Nanos kHandBackTimeout = 2 * kSecond;
constexpr Nanos kSlowPeriod = kSecond;
constexpr Nanos kLongestTurn = 200 * kMillisecond;
constexpr Nanos kQpSetRemembered = 3600 * kSecond;

using StreamsByPoller = std::map<Poller*, std::vector<std::shared_ptr<Stream>>>;

}  // namespace

void StreamSet::end_if(const std::function<bool(const StreamEntry&)>& ends, Nanos now) {
  StreamsByPoller ending;
  std::erase_if(entries_, [&](const StreamEntry& entry) {
    if (!ends(entry)) return false;
    if (entry.slot) ending[&entry.slot->poller()].push_back(ended_.emplace_back(Ended{entry, now}).entry.stream);
    return true;
  });
  for (const auto& [poller, streams] : ending) poller->remove(streams);
}

bool StreamSet::replace(plan::ProbeResult& result, Nanos now) {
  end_if(
      [&](const StreamEntry& entry) {
        if (entry.stream->health().outdated && result.find_opened(*entry.plan) != nullptr) return true;
        return std::ranges::count(result.plans, entry.plan->schema, &plan::StreamPlan::schema) == 0;
      },
      now);
  bool complete = true;
  for (const plan::StreamPlan& plan : result.plans) {
    if (std::ranges::any_of(entries_, [&](const auto& entry) { return entry.plan->schema == plan.schema; })) continue;
    plan::OpenedStream* opened = result.find_opened(plan);
    complete &= opened != nullptr;
    if (opened == nullptr || !opened->driver) continue;
    Schema schema = plan.schema;
    schema.read_cost_ns = opened->cost_ns;
    const auto stream = std::make_shared<Stream>(std::move(schema), std::move(opened->driver));
    entries_.push_back({.plan = std::make_shared<plan::StreamPlan>(plan),
                        .stream = stream,
                        .demand = {plan.burden, plan.priority, stream->read_period(), opened->cost_ns},
                        .measured_at = now});
  }
  return complete;
}

void StreamSet::learn(const plan::ProbeResult& result, Nanos now) {
  for (const plan::OpenedStream& opened : result.opened) {
    const std::string& offer_key = opened.plan.offer_key;
    for (std::size_t i = 0; i < opened.drained.size(); ++i) {
      if (!opened.reset && opened.drained[i] == 0) continue;
      simd::Extender::Memory& counter = memories_[offer_key].totals[opened.plan.schema.counters[i].name];
      counter.reset |= opened.reset;
      counter.total += opened.drained[i];
      if (opened.drained[i] != 0 && !std::exchange(counter.ever_read, true)) counter.read_at = now;
    }
    for (Ended& ended : ended_) ended.reset |= opened.reset && ended.entry.plan->offer_key == offer_key;
  }
}

void StreamSet::end_all(Nanos now) {
  end_if([](const StreamEntry&) { return true; }, now);
  for (Ended& ended : ended_) ended.reset = true;
  for (auto& [offer, memory] : memories_) {
    for (auto& [name, total] : memory.totals) total.reset = true;
  }
}

void StreamSet::save(Ended& ended, Nanos now) {
  const plan::StreamPlan& plan = *ended.entry.plan;
  Memory& memory = memories_[plan.offer_key];
  ended.entry.stream->save(memory.totals);
  for (const Counter& counter : plan.schema.counters) memory.totals[counter.name].reset |= ended.reset;
  memory.next_seq[plan.schema.name] = ended.entry.stream->writer().next_seq();
  if (plan.schema.scope == Scope::qp_set) memory.expires_at = now + kQpSetRemembered;
  ended.saved = true;
}

/// Registers go to any lcore with room. Each other source has one thread for the device, so it can stall only itself.
std::shared_ptr<PollerPool::Slot> StreamSet::find_slot(const StreamEntry& entry, std::optional<int> numa_node) {
  const Schema& schema = entry.plan->schema;
  const bool lcore = entry.plan->burden == Burden::registers;
  const auto serves = [&](const StreamEntry& other) {
    return !lcore && other.slot && !other.slot->lcore() && other.plan->schema.source == schema.source;
  };
  if (const auto other = std::ranges::find_if(entries_, serves); other != entries_.end()) return other->slot;
  if (const auto old = std::ranges::find_if(ended_, serves, &Ended::entry); old != ended_.end()) return old->entry.slot;
  const double load = static_cast<double>(entry.demand.cost_ns) / static_cast<double>(entry.demand.period_ns);
  return context_.pollers.assign({.numa_node = numa_node, .lcore = lcore, .load = std::min(load, 1.0)},
                                 schema.source + "-" + schema.device);
}

void StreamSet::start(StreamEntry& entry, std::optional<int> numa_node) {
  const Schema& schema = entry.plan->schema;
  auto slot = find_slot(entry, numa_node);
  ring::Writer::Options options{.bytes = context_.request.ring_bytes};
  if (const auto memory = memories_.find(entry.plan->offer_key); memory != memories_.end()) {
    entry.stream->restore(memory->second.totals);
    options.first_seq = memory->second.next_seq[schema.name];
  }
  // As after a swap of names: neither the totals nor the frames' numbers go on from what its readers last saw.
  if (const auto owner = context_.name_owners.find(schema.name);
      owner != context_.name_owners.end() && owner->second != id_) {
    entry.stream->doubt_first_values();
    options.first_seq = 0;
  }
  // Slow streams take turns. Together they would crowd the fast one out each time, and be timed behind one another.
  const bool takes_turns = is_budgeted(entry.plan->burden) && entry.plan->schema.period_ns >= kSlowPeriod;
  const Nanos first_due = takes_turns ? std::max(next_turn_, monotonic_now()) : 0;
  entry.stream->start(*context_.directory, options, first_due);
  if (takes_turns) next_turn_ = first_due + std::min(2 * entry.demand.cost_ns, kLongestTurn);
  if (schema.scope != Scope::qp_set) context_.name_owners[schema.name] = id_;  // QP sets have ever new names.
  entry.stream->writer().set_cpu(static_cast<int>(slot->cpu()));
  entry.slot = std::move(slot);
}

std::vector<std::string> StreamSet::advance(std::optional<int> numa_node, Nanos now) {
  std::erase_if(memories_,
                [&](const auto& offer) { return offer.second.expires_at != 0 && now > offer.second.expires_at; });
  for (Ended& ended : ended_) {
    if (ended.entry.slot->poller().settle(0)) save(ended, now);
  }
  std::vector<std::string> failures;
  StreamsByPoller started;
  for (StreamEntry& entry : entries_) {
    // Without its predecessor's totals it would start again from the readings, and so could fall.
    const auto precedes = [&](const Ended& old) {
      return !old.saved && old.entry.plan->offer_key == entry.plan->offer_key;
    };
    if (entry.slot || std::ranges::any_of(ended_, precedes)) continue;
    try {
      start(entry, numa_node);
      started[&entry.slot->poller()].push_back(entry.stream);
    } catch (const std::exception& error) {
      failures.push_back(entry.plan->schema.name + ": " + error.what());
      entry.stream.reset();
    }
  }
  std::erase_if(entries_, [](const StreamEntry& entry) { return !entry.stream; });
  for (const auto& [poller, streams] : started) poller->add(streams);
  // Only now, so that a reader of a stream that was replaced never finds its name unused.
  for (Ended& ended : ended_) {
    const bool over = ended.saved || now - ended.at > kHandBackTimeout;
    if (over && std::exchange(ended.has_ring, false)) ended.entry.stream->writer().remove();
  }
  std::erase_if(ended_, [](const Ended& ended) { return ended.saved; });
  return failures;
}

bool StreamSet::changing() const { return std::ranges::any_of(ended_, &Ended::has_ring); }

void StreamSet::mark_stopped(Nanos deadline) {
  for (const Ended& ended : ended_) {
    (void)ended.entry.slot->poller().settle(deadline);
    ended.entry.stream->writer().mark_stopped();
  }
}

}  // namespace rdmascope::poll

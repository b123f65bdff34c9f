#include "engine/poll/lineup.h"

#include <algorithm>

namespace rdmascope::poll {
namespace {

constexpr Nanos kPatienceForARead = 2 * kSecond;
constexpr Nanos kPatienceAtExit = 300 * kMillisecond;
constexpr Nanos kMemoryLasts = 3600 * kSecond;

std::map<Poller*, std::vector<std::shared_ptr<Stream>>> by_poller(const std::vector<Running>& streams) {
  std::map<Poller*, std::vector<std::shared_ptr<Stream>>> groups;
  for (const Running& running : streams) groups[&running.post->poller()].push_back(running.stream);
  return groups;
}

}  // namespace

std::vector<Running> Lineup::running() const {
  const std::scoped_lock lock(mutex_);
  return running_;
}

/// Takes the streams that are not kept from their pollers, and remembers their totals.
std::vector<Running> Lineup::withdraw(const std::vector<std::string>& kept, Nanos patience) {
  std::vector<Running> leaving;
  {
    const std::scoped_lock lock(mutex_);
    const auto stays = [&](const Running& running) { return std::ranges::count(kept, running.plan->schema.name) != 0; };
    std::ranges::remove_copy_if(running_, std::back_inserter(leaving), stays);
    std::erase_if(running_, std::not_fn(stays));
  }
  for (const auto& [poller, streams] : by_poller(leaving)) poller->remove(streams);
  const Nanos now = monotonic_now();
  std::erase_if(memories_, [&](const auto& entry) { return now - entry.second.saved_at > kMemoryLasts; });
  for (const Running& running : leaving) {
    if (running.post->poller().settle(now + patience)) {
      Memory& memory = memories_[running.plan->offer_key];
      running.stream->save(memory.totals);
      memory.next_seq[running.plan->schema.name] = running.stream->writer().next_seq();
      memory.saved_at = now;
    } else {
      memories_.erase(running.plan->offer_key);  // Its poller is stuck in a read, and still owns the totals.
    }
  }
  return leaving;
}

Running Lineup::prepare(Entrant entrant) {
  Schema schema = entrant.plan.schema;
  schema.period_ns = entrant.grant.period_ns;
  schema.read_cost_ns = entrant.trial.cost_ns;
  auto stream = std::make_shared<Stream>(std::move(schema), std::move(entrant.trial.driver));
  ring::Writer::Options options{.bytes = context_->request.ring_bytes};
  if (const auto memory = memories_.find(entrant.plan.offer_key); memory != memories_.end()) {
    stream->restore(memory->second.totals);
    options.first_seq = memory->second.next_seq[entrant.plan.schema.name];
  }
  stream->inherit_trial(entrant.trial.drained, entrant.trial.reset);
  stream->start(*context_->directory, options, entrant.grant.share);
  return {.plan = std::make_shared<plan::StreamPlan>(std::move(entrant.plan)), .stream = std::move(stream)};
}

/// Registers go to any lcore with room. Each other source has one thread for the device, so it can stall only itself.
std::shared_ptr<Crew::Post> Lineup::find_post(const Running& newcomer, const std::vector<Running>& fellows,
                                              std::optional<int> numa_node) {
  const Schema& schema = newcomer.stream->schema();
  const bool lcore = newcomer.plan->burden == Burden::registers;
  for (const Running& fellow : fellows) {
    if (!lcore && !fellow.post->lcore() && fellow.plan->schema.source == schema.source) return fellow.post;
  }
  const double load = static_cast<double>(schema.read_cost_ns) / static_cast<double>(newcomer.stream->read_period());
  return context_->crew.hire({.numa_node = numa_node, .lcore = lcore, .load = std::min(load, 1.0)},
                             schema.source + "-" + schema.device);
}

std::vector<std::string> Lineup::change(const std::vector<std::string>& kept, std::vector<Entrant> entrants,
                                        std::optional<int> numa_node) {
  const std::vector<Running> leaving = withdraw(kept, kPatienceForARead);
  std::vector<Running> all = running();
  std::vector<Running> started;
  std::vector<std::string> failures;
  for (Entrant& entrant : entrants) {
    const std::string name = entrant.plan.schema.name;
    try {
      Running running = prepare(std::move(entrant));
      running.post = find_post(running, all, numa_node);
      running.stream->writer().set_cpu(static_cast<int>(running.post->cpu()));
      all.push_back(running);
      started.push_back(std::move(running));
    } catch (const Error& error) {
      failures.push_back(name + ": " + error.what());
    }
  }
  for (const auto& [poller, streams] : by_poller(started)) poller->add(streams);
  {
    const std::scoped_lock lock(mutex_);
    running_ = std::move(all);
  }
  // Only now, so that a reader of a stream that was replaced never finds its name unused.
  for (const Running& running : leaving) running.stream->writer().remove();
  return failures;
}

void Lineup::shut_down() {
  for (const Running& running : withdraw({}, kPatienceAtExit)) running.stream->writer().mark_stopped();
}

void Lineup::note_reset() {
  for (auto& [offer, memory] : memories_) {
    for (auto& [name, total] : memory.totals) total.reset = true;
  }
}

}  // namespace rdmascope::poll

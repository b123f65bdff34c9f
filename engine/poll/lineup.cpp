#include "engine/poll/lineup.h"

#include <algorithm>
#include <utility>

namespace rdmascope::poll {
namespace {

constexpr Nanos kPatienceForARead = 2 * kSecond;
constexpr Nanos kPatienceAtExit = 300 * kMillisecond;
constexpr Nanos kGlance = 20 * kMillisecond;
constexpr Nanos kQpSetRemembered = 3600 * kSecond;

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

/// Tells the pollers to drop the streams that are not kept.
std::vector<Running> Lineup::withdraw(const std::vector<std::string>& kept) {
  std::vector<Running> leaving;
  {
    const std::scoped_lock lock(mutex_);
    const auto stays = [&](const Running& running) { return std::ranges::count(kept, running.plan->schema.name) != 0; };
    std::ranges::remove_copy_if(running_, std::back_inserter(leaving), stays);
    std::erase_if(running_, std::not_fn(stays));
  }
  for (const auto& [poller, streams] : by_poller(leaving)) poller->remove(streams);
  for (const Running& running : leaving) leavers_.push_back({running});
  return leaving;
}

void Lineup::await_leavers(const std::vector<Running>& streams) const {
  const Nanos start = monotonic_now();
  const auto patient = [&] { return monotonic_now() - start < (cancelled_() ? kPatienceAtExit : kPatienceForARead); };
  for (const Running& running : streams) {
    while (!running.post->poller().settle(monotonic_now() + kGlance) && patient()) continue;
    if (!patient()) return;
  }
}

bool Lineup::remember_leavers() {
  const Nanos now = monotonic_now();
  std::erase_if(memories_, [&](const auto& entry) {
    return !entry.second.lasts && now - entry.second.saved_at > kQpSetRemembered;
  });
  return 0 != std::erase_if(leavers_, [&](const Leaver& leaver) {
           const auto& [plan, stream, post] = leaver.running;
           if (!post->poller().settle(now)) return false;
           Memory& memory = memories_[plan->offer_key];
           stream->save(memory.totals);
           for (const Counter& counter : plan->schema.counters) memory.totals[counter.name].reset |= leaver.reset;
           memory.next_seq[plan->schema.name] = stream->writer().next_seq();
           memory.saved_at = now;
           memory.lasts = plan->schema.label.empty();
           return true;
         });
}

void Lineup::learn(const std::string& offer_key, const Trial& trial) {
  const Nanos now = monotonic_now();
  for (std::size_t i = 0; i < trial.counters.size(); ++i) {
    if (!trial.reset && trial.drained[i] == 0) continue;
    Memory& memory = memories_[offer_key];
    memory.saved_at = now;
    simd::Extender::Memory& counter = memory.totals[trial.counters[i].name];
    counter.reset |= trial.reset;
    counter.total += trial.drained[i];
    if (trial.drained[i] != 0 && !std::exchange(counter.ever_read, true)) counter.read_at = now;
  }
  for (Leaver& leaver : leavers_) leaver.reset |= trial.reset && leaver.running.plan->offer_key == offer_key;
}

Running Lineup::prepare(Entrant entrant) {
  const std::string& offer_key = entrant.plan.offer_key;
  learn(offer_key, entrant.trial);
  // Without its forerunner's totals it would start again from the readings, and so could fall.
  if (std::ranges::any_of(leavers_,
                          [&](const Leaver& leaver) { return leaver.running.plan->offer_key == offer_key; })) {
    throw Error("it will start when an earlier read has returned; look for firmware errors in dmesg");
  }
  Schema schema = entrant.plan.schema;
  schema.period_ns = entrant.grant.period_ns;
  schema.read_cost_ns = entrant.trial.cost_ns;
  auto stream = std::make_shared<Stream>(std::move(schema), std::move(entrant.trial.driver));
  ring::Writer::Options options{.bytes = context_->request.ring_bytes};
  if (const auto memory = memories_.find(offer_key); memory != memories_.end()) {
    stream->restore(memory->second.totals);
    options.first_seq = memory->second.next_seq[entrant.plan.schema.name];
  }
  const std::string& name = entrant.plan.schema.name;
  // As after a swap of names: neither the totals nor the frames' numbers go on from what its readers last saw.
  if (context_->names.held_by_another(name, token_)) {
    stream->doubt_first_values();
    options.first_seq = 0;
  }
  stream->start(*context_->directory, options, entrant.grant.share);
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(with_rings_, [](const auto& earlier) { return earlier.expired(); });
    with_rings_.push_back(stream);
  }
  if (entrant.plan.schema.label.empty()) context_->names.hold(name, token_);  // QP sets have ever new names.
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
  const std::vector<Running> leaving = withdraw(kept);
  await_leavers(leaving);
  remember_leavers();
  std::vector<Running> all = running();
  std::vector<Running> started;
  std::vector<std::string> failures;
  for (Entrant& entrant : entrants) {
    if (cancelled_()) break;
    const std::string name = entrant.plan.schema.name;
    try {
      Running running = prepare(std::move(entrant));
      running.post = find_post(running, all, numa_node);
      running.stream->writer().set_cpu(static_cast<int>(running.post->cpu()));
      all.push_back(running);
      started.push_back(std::move(running));
    } catch (const std::exception& error) {
      failures.push_back(name + ": " + error.what());
    }
  }
  for (const auto& [poller, streams] : by_poller(started)) poller->add(streams);
  {
    const std::scoped_lock lock(mutex_);
    running_ = std::move(all);
  }
  // Only now, so that a reader of a stream that was replaced never finds its name unused. At exit
  // they stay for their last readers.
  for (const Running& running : leaving) {
    cancelled_() ? running.stream->writer().mark_stopped() : running.stream->writer().remove();
  }
  return failures;
}

void Lineup::shut_down() {
  const std::vector<Running> leaving = withdraw({});
  await_leavers(leaving);
  remember_leavers();
  for (const Running& running : leaving) running.stream->writer().mark_stopped();
}

void Lineup::mark_rings_stopped() const {
  const std::scoped_lock lock(mutex_);
  for (const auto& each : with_rings_) {
    if (const std::shared_ptr<Stream> stream = each.lock()) stream->writer().mark_stopped();
  }
}

void Lineup::note_reset() {
  for (auto& [offer, memory] : memories_) {
    for (auto& [name, total] : memory.totals) total.reset = true;
  }
  for (Leaver& leaver : leavers_) leaver.reset = true;
}

}  // namespace rdmascope::poll

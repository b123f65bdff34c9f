#include "engine/steps/steps.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/steps/median.h"
#include "engine/steps/parts.h"
#include "engine/steps/phases.h"

namespace rdmascope::steps {
namespace {

/// A port that sends less than this share of the busiest port's bytes is not looked at.
constexpr double kLeastBytes = 0.02;
/// One rail among others that have no period needs this many steps: each rail is another chance to be fooled.
constexpr std::size_t kLeastStepsOfRail = 8;
/// Of the period. A shorter rest between steps proves little by itself.
constexpr double kClearRest = 0.25;
constexpr double kEqualBytes = 0.03;

using Ids = std::vector<PortId>;

/// mlx5_2 comes before mlx5_10.
struct NaturalOrder {
  bool operator()(const std::string& a, const std::string& b) const { return ::strverscmp(a.c_str(), b.c_str()) < 0; }
};

/// A rail is the ports of one name. Where hosts name their ports differently but have as many, it is their n-th ports.
void assign_rails(Job& job, std::span<const Port> ports) {
  std::map<std::string, std::map<std::string, PortId, NaturalOrder>> hosts;
  std::map<std::string, std::size_t, NaturalOrder> rails;
  for (PortId id = 0; id < ports.size(); ++id) {
    hosts[ports[id].info->host][ports[id].info->name] = id;
    rails[ports[id].info->name];
  }
  const bool by_position =
      std::ranges::all_of(hosts, [&](const auto& host) { return host.second.size() == hosts.begin()->second.size(); });
  for (auto& [name, rail] : rails) {
    rail = job.rails.size();
    if (!by_position || hosts.begin()->second.contains(name)) job.rails.push_back(name);
  }
  job.ports.resize(ports.size());
  for (const auto& [host, named] : hosts) {
    std::size_t position = 0;
    for (const auto& [name, id] : named) job.ports[id].rail = by_position ? position++ : rails.at(name);
  }
}

double bytes_of(const SendLog& log) {
  double bytes = 0;
  for (const Burst& burst : log.bursts) bytes += burst.bytes;
  return bytes;
}

/// The ports that send much, and in bursts.
Ids senders_of(std::span<const Port> ports) {
  Ids ids;
  double most = 0;
  for (PortId id = 0; id < ports.size(); ++id) {
    if (ports[id].log->bursts.size() < 3) continue;
    ids.push_back(id);
    most = std::max(most, bytes_of(*ports[id].log));
  }
  std::erase_if(ids, [&](PortId id) { return bytes_of(*ports[id].log) < kLeastBytes * most; });
  return ids;
}

std::vector<Phase> phases_of(std::span<const Port> ports, const Ids& ids) {
  std::vector<const SendLog*> logs;
  for (const PortId id : ids) logs.push_back(ports[id].log);
  return find_phases(logs);
}

/// Its times are from the start of the phase's own time.
Part part_of(const SendLog& log, const Phase& phase) {
  const std::span<const Burst> bursts = bursts_in(log, phase.own);
  if (bursts.empty()) return {};
  const Nanos end = bursts.back().end_ns;
  // A trickle that goes on into the next step is that step's ACKs, or other traffic.
  const auto after = [&](float length) {
    return end + static_cast<Nanos>(length) <= phase.own.end_ns ? end + static_cast<Nanos>(length) : end;
  };
  const Nanos last = after(bursts.back().tail_ns);
  const auto since = [&](Nanos time) { return static_cast<float>(time - phase.own.start_ns); };
  Part part{.start = since(bursts.front().start_ns),
            .end = since(end),
            .last = since(last),
            .waited = since(std::max(last, after(bursts.back().trickle_ns))),
            .sample = std::max(bursts.front().sample_ns, bursts.back().sample_ns)};
  // A burst that reaches the edge of what was observed may have gone on.
  const auto margin = static_cast<Nanos>(part.sample);
  if (!covers(log, {std::min(phase.busy.start_ns, bursts.front().start_ns - margin),
                    std::max(phase.busy.end_ns, last + margin)}))
    return {};
  for (const Burst& burst : bursts) {
    part.bytes += burst.bytes;
    part.peak = std::max(part.peak, burst.peak);
    part.longest = std::max(part.longest, static_cast<float>(burst.end_ns - burst.start_ns));
  }
  return part;
}

/// A member sends in most steps, about as much each time, and rests between them.
bool takes_part(const SendLog& log, const std::vector<Phase>& phases) {
  std::vector<float> bytes;
  std::vector<double> rests;
  std::size_t observed = 0;
  Part before;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const Part part = part_of(log, phases[i]);
    observed += covers(log, phases[i].busy) ? 1 : 0;
    if (part.known()) bytes.push_back(part.bytes);
    if (part.known() && before.known() && phases[i].follows) {
      const double rest = static_cast<double>(phases[i - 1].own.length()) + part.start - before.end;
      rests.push_back(rest / static_cast<double>(phases[i].busy.start_ns - phases[i - 1].busy.end_ns));
    }
    before = part;
  }
  const float usual = median(bytes);
  const auto regular = std::ranges::count_if(bytes, [&](float one) { return alike(one, usual, 0.5); });
  return 2 * static_cast<std::size_t>(regular) > observed && (rests.empty() || median(rests) >= 0.25);
}

struct Found {
  Ids members;
  std::vector<Phase> phases;
};

/// Looks for steps on `ids`, and then again on just those of `senders` that take part in them.
Found search(std::span<const Port> ports, const Ids& ids, const Ids& senders, std::size_t least_steps) {
  Found found{.phases = phases_of(ports, ids)};
  if (found.phases.size() < least_steps) return {};
  std::ranges::copy_if(senders, std::back_inserter(found.members),
                       [&](PortId id) { return takes_part(*ports[id].log, found.phases); });
  if (2 * found.members.size() < ids.size()) return {};
  if (found.members != ids) found.phases = phases_of(ports, found.members);
  return found;
}

/// Busy ports that all pause now and then are a job only if they send the same bytes, as a collective makes them.
bool is_job(const Found& found, std::span<const Port> ports, const Job& job) {
  std::vector<double> rests;
  for (std::size_t i = 1; i < found.phases.size(); ++i) {
    const Window& before = found.phases[i - 1].busy;
    const auto period = static_cast<double>(found.phases[i].busy.start_ns - before.start_ns);
    if (found.phases[i].follows) rests.push_back(1 - static_cast<double>(before.length()) / period);
  }
  if (rests.empty() || median(rests) >= kClearRest) return !rests.empty();
  std::map<std::size_t, std::vector<float>> rails;
  for (const PortId id : found.members) {
    rails[job.ports[id].rail].push_back(
        median(found.phases, [&](const Phase& phase) { return part_of(*ports[id].log, phase).bytes; }));
  }
  std::size_t equal = 0;
  for (const auto& [rail, bytes] : rails) {
    const float usual = median(bytes);
    equal += static_cast<std::size_t>(
        std::ranges::count_if(bytes, [&](float one) { return alike(one, usual, kEqualBytes); }));
  }
  return 4 * equal >= 3 * found.members.size();
}

/// A storage rail's traffic may hide the gaps between steps. So if all ports together have no period, each rail is
/// tried.
Found search(std::span<const Port> ports, const Job& job) {
  const Ids senders = senders_of(ports);
  Found found = search(ports, senders, senders, 1);
  std::map<std::size_t, Ids> rails;
  for (const PortId id : senders) rails[job.ports[id].rail].push_back(id);
  if (is_job(found, ports, job)) return found;
  for (const auto& [rail, ids] : rails) {
    if (ids == senders) break;
    found = search(ports, ids, senders, kLeastStepsOfRail);
    if (is_job(found, ports, job)) return found;
  }
  return {};
}

/// Whether the recording ended before the slowest port did: it has sent less than in the step before, or its flows
/// still trickle while no next step has begun.
bool is_cut_short(std::span<const Member> members, std::span<const Port> ports, const Phase& phase) {
  bool trickles = false;
  bool next_began = false;
  for (const Member& member : members) {
    const SendLog& log = *ports[member.id].log;
    if (!covers(log, phase.busy)) continue;
    const Part part = part_of(log, phase);
    if (!member.parts.empty() && part.bytes < 0.9F * member.parts.back().bytes) return true;
    if (!part.known()) continue;
    const Burst& last = bursts_in(log, phase.own).back();
    trickles |= last.end_ns + static_cast<Nanos>(last.tail_ns) > phase.own.end_ns;
    for (const Burst& next : bursts_in(log, {phase.own.end_ns, phase.own.end_ns + phase.own.length()}))
      (next.peak > part.peak / 2 ? next_began : trickles) = true;
  }
  return trickles && !next_began;
}

/// Adds a phase as a step, if most of the members were observed throughout it.
bool add_step(Job& job, std::vector<Member>& members, std::span<const Port> ports, const Phase& phase) {
  std::vector<Part> known;
  std::size_t observed = 0;
  for (Member& member : members) {
    const Part& part = member.parts.emplace_back(part_of(*ports[member.id].log, phase));
    if (part.known()) known.push_back(part);
    observed += covers(*ports[member.id].log, phase.busy) ? 1 : 0;
  }
  if (known.empty() || 4 * known.size() < 3 * observed) {
    for (Member& member : members) member.parts.pop_back();
    return false;
  }
  const float start = std::ranges::min(known, {}, &Part::start).start;
  const float end = std::ranges::max(known, {}, &Part::last).last;
  Step step{phase.own.start_ns + static_cast<Nanos>(start), phase.own.start_ns + static_cast<Nanos>(end)};
  for (Member& member : members) {
    Part& part = member.parts.back();
    step.bytes += part.bytes;
    for (float* time : {&part.start, &part.end, &part.last, &part.waited}) *time -= start;
  }
  job.steps.push_back(step);
  return true;
}

}  // namespace

Job find_job(std::span<const Port> ports, double least_lag, std::optional<Nanos> clock_error_ns) {
  Job job;
  assign_rails(job, ports);
  const Found found = search(ports, job);
  std::vector<Member> members;
  std::map<std::string, std::size_t> hosts;
  for (const PortId id : found.members)
    members.push_back({id, hosts.try_emplace(ports[id].info->host, hosts.size()).first->second});
  std::vector<Nanos> periods;
  bool added = false;
  for (std::size_t i = 0; i < found.phases.size(); ++i) {
    const bool follows = added && found.phases[i].follows;
    const bool last = i + 1 == found.phases.size() || !found.phases[i + 1].follows;
    added = !(last && is_cut_short(members, ports, found.phases[i])) && add_step(job, members, ports, found.phases[i]);
    if (!added || !follows) continue;
    Step& before = job.steps[job.steps.size() - 2];
    before.period_ns = periods.emplace_back(job.steps.back().start_ns - before.start_ns);
  }
  if (periods.empty()) {
    job.steps.clear();
    return job;
  }
  job.step_time_ns = median(job.steps, &Step::length);
  job.step_period_ns = median(periods);
  for (const Member& member : members) {
    job.resolution_ns =
        std::max(job.resolution_ns, ports[member.id].info->signals[rate::Signal::tx_bytes].resolution_ns);
    job.sampled |= ports[member.id].log->sampled;
  }
  find_stragglers(job, members, least_lag, hosts.size() > 1 ? clock_error_ns : 0);
  return job;
}

}  // namespace rdmascope::steps

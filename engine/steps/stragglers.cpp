#include <algorithm>
#include <map>

#include "engine/steps/delays.h"
#include "engine/steps/median.h"

namespace rdmascope::steps {
namespace {

/// Ports do the same work if their bytes differ by less than this, which leaves room for ACKs and retransmits.
constexpr double kSameWork = 0.15;
/// A port stands out at this many of its peers' median deviations: 2.7 standard deviations.
constexpr float kDeviations = 4;
/// A whole sample in a burst's middle shows its rate.
constexpr float kSamplesForPeak = 3;

/// One member, as the steps go by.
struct Runner {
  const Member* member = nullptr;
  Record* record = nullptr;
  std::optional<float> last_lag;  ///< How far behind its peers it finished the step before, if that was seen.
  double end_lag_sum = 0;
};

/// What its peers did in one step: the medians, and how far off a port must be to stand out.
struct Usual {
  Part part;
  float length = 0;
  float latest_end = 0;
  float least = 0;
  float late_from = 0;
  float slow_from = 0;

  /// How long a port needs for the bytes that it sent beyond its peers'.
  [[nodiscard]] float extra(const Part& one) const { return one.length() * std::max(0.0F, 1 - part.bytes / one.bytes); }
  /// A port that started early and waited for the others took longer too, but is not behind.
  [[nodiscard]] float slower(const Part& one) const {
    return std::min(one.length() - length, one.end - part.end) - extra(one);
  }
};

Usual usual_of(const std::vector<Part>& parts, double least_lag) {
  Usual usual{.part = {.start = median(parts, &Part::start),
                       .end = median(parts, &Part::end),
                       .waited = median(parts, &Part::waited),
                       .bytes = median(parts, &Part::bytes),
                       .peak = upper_median(parts, &Part::peak)},
              .length = median(parts, &Part::length)};
  const float least = usual.least = static_cast<float>(least_lag) * usual.length;
  const auto bar = [&](auto value, float middle) {
    return std::max(least, kDeviations * median(parts, [&](const Part& one) {
                             return std::abs(std::invoke(value, one) - middle);
                           }));
  };
  for (const Part& part : parts) usual.latest_end = std::max(usual.latest_end, part.end);
  usual.late_from = bar(&Part::start, usual.part.start);
  usual.slow_from = bar(&Part::length, usual.length);
  return usual;
}

/// How far behind a port was in a step. `top` is the rate that its peers reach when nothing holds them up.
Lapse lapse_of(const Runner& runner, std::size_t step, const Usual& usual, float top) {
  const Part& part = runner.member->parts[step];
  const float late = part.start - usual.part.start;
  float slow = usual.slower(part);
  bool is_slow = slow > std::max(usual.slow_from, part.sample);
  // A straggler spreads its peers out, so one that has just stood out needs less to go on doing so.
  const std::vector<Lapse>& earlier = runner.record->lapses;
  const Lapse* before = !earlier.empty() && earlier.back().step + 1 == step ? &earlier.back() : nullptr;
  const bool is_late = late > std::max({usual.least, usual.late_from / (before != nullptr ? 2.0F : 1.0F), part.sample});

  // Peers that keep in step with a slow port end when it does. But they send in bursts, and it never does.
  const bool has_peak = part.longest >= kSamplesForPeak * part.sample;
  if (has_peak && part.peak < kCappedRate * usual.part.peak && part.end - usual.part.end > -usual.least) {
    slow = std::max(slow, part.length() * (1 - part.peak / usual.part.peak));
    is_slow = true;
  }
  // Samples too long for those bursts still show a port that ends last, at less than its peers have shown they can do.
  const float behind = part.end - usual.part.end;
  const bool held_down = has_peak && part.peak < kCappedRate * top && part.peak < 1.05F * usual.part.peak;
  if (held_down && part.end >= usual.latest_end && behind > usual.least) {
    slow = std::max(slow, behind);
    is_slow = true;
  }
  Lapse lapse{.step = step, .stands_out = is_late || is_slow, .peak = part.peak, .peers_peak = usual.part.peak};
  lapse.lag = (is_late != is_slow ? is_late : late >= slow) ? Lag::late : Lag::slow;
  lapse.delay = std::max(lapse.lag == Lag::late ? late : slow, 0.0F);
  // A port that starts late because it finished late has the fault that made it finish late.
  lapse.carried_over = is_late && runner.last_lag.value_or(part.waited - usual.part.waited) >= 0.6F * late;
  if (lapse.carried_over && (is_slow || held_down || (before != nullptr && before->lag == Lag::slow))) {
    lapse.lag = Lag::slow;
    lapse.delay = std::max(slow, behind);
  }
  return lapse;
}

void note_straggler(Step& step, PortId port, const Lapse& lapse, std::optional<Nanos> clock_error_ns) {
  const auto delay = static_cast<Nanos>(lapse.delay);
  if (step.straggler &&
      std::pair(lapse.stands_out, delay) <= std::pair(step.straggler->stands_out, step.straggler->delay_ns))
    return;
  step.straggler = {port, lapse.lag, delay, check_clocks(lapse.lag, delay, clock_error_ns), lapse.stands_out};
}

/// Compares ports that do the same work, step by step.
void compare(Job& job, std::vector<Runner>& peers, double least_lag, std::optional<Nanos> clock_error_ns) {
  const float top = upper_median(
      peers, [](const Runner& runner) { return std::ranges::max(runner.member->parts, {}, &Part::peak).peak; });
  for (std::size_t step = 0; step < job.steps.size(); ++step) {
    std::vector<Part> parts;
    for (const Runner& runner : peers) {
      if (runner.member->parts[step].known()) parts.push_back(runner.member->parts[step]);
    }
    const float bytes = median(parts, &Part::bytes);
    const auto unequal = [&](const Part& part) { return !alike(part.bytes, bytes, kSameWork); };
    std::erase_if(parts, unequal);
    const Usual usual = usual_of(parts, least_lag);
    for (Runner& runner : peers) {
      const Part& part = runner.member->parts[step];
      if (parts.size() < 2 || unequal(part)) {
        runner.last_lag.reset();
        continue;
      }
      const Lapse lapse = lapse_of(runner, step, usual, top);
      note_straggler(job.steps[step], runner.member->id, lapse, clock_error_ns);
      Record& record = *runner.record;
      ++record.steps;
      record.start_lag_sum += part.start - usual.part.start;
      runner.end_lag_sum += part.end - usual.part.end;
      if (lapse.stands_out) record.lapses.push_back(lapse);
      runner.last_lag = job.steps[step].period_ns ? std::optional(part.waited - usual.part.waited) : std::nullopt;
    }
  }
  const double bps = upper_median(peers, [&](const Runner& runner) { return job.ports[runner.member->id].bps; });
  for (const Runner& runner : peers) {
    const Record& record = *runner.record;
    Standing& standing = job.ports[runner.member->id];
    const auto steps = static_cast<double>(std::max<std::size_t>(record.steps, 1));
    standing.role = Standing::Role::compared;
    standing.start_lag_ns = static_cast<Nanos>(record.start_lag_sum / steps);
    standing.end_lag_ns = static_cast<Nanos>(runner.end_lag_sum / steps);
    standing.of_peers = bps > 0 ? standing.bps / bps : 1;
    standing.late_steps = static_cast<std::size_t>(std::ranges::count(record.lapses, Lag::late, &Lapse::lag));
    standing.slow_steps = record.lapses.size() - standing.late_steps;
  }
}

/// Each member's own figures, and its rate against the other ports of its host.
void measure(Job& job, std::span<const Member> members) {
  std::map<std::size_t, std::vector<Standing*>> hosts;
  for (const Member& member : members) {
    std::vector<Part> parts;
    std::ranges::copy_if(member.parts, std::back_inserter(parts), &Part::known);
    double bytes = 0;
    double length = 1;
    for (const Part& part : parts) {
      bytes += part.bytes;
      length += part.length();
    }
    Standing& standing = *hosts[member.host].emplace_back(&job.ports[member.id]);
    standing.role = Standing::Role::alone;
    standing.steps = parts.size();
    standing.bytes = median(parts, &Part::bytes);
    standing.bps = bytes * 8e9 / length;
  }
  for (const auto& [host, siblings] : hosts) {
    const double bps = upper_median(siblings, &Standing::bps);
    for (Standing* standing : siblings) {
      if (siblings.size() > 1 && bps > 0) standing->of_siblings = standing->bps / bps;
    }
  }
}

/// Leaves in `peers` those that do the usual work, or none if there is no such thing.
void keep_equals(Job& job, std::vector<Runner>& peers) {
  const auto standing = [&](const Runner& runner) -> Standing& { return job.ports[runner.member->id]; };
  const double bytes = median(peers, [&](const Runner& runner) { return standing(runner).bytes; });
  for (const Runner& runner : peers) standing(runner).role = Standing::Role::unequal;
  const std::size_t all = peers.size();
  std::erase_if(peers, [&](const Runner& runner) { return !alike(standing(runner).bytes, bytes, kSameWork); });
  if (peers.size() < 2 || 4 * peers.size() < 3 * all) peers.clear();
}

/// A rail's part in a step is that of its median port. It has lapses where it is slower than the other rails.
std::vector<Record> compare_rails(const Job& job, const std::vector<std::vector<Runner>>& rails, double least_lag) {
  std::vector<Record> records(rails.size());
  for (std::size_t step = 0; step < job.steps.size(); ++step) {
    std::map<std::size_t, Part> of_rail;
    for (std::size_t rail = 0; rail < rails.size(); ++rail) {
      std::vector<Part> parts;
      for (const Runner& runner : rails[rail]) {
        if (runner.member->parts[step].known()) parts.push_back(runner.member->parts[step]);
      }
      if (parts.empty()) continue;
      of_rail[rail] = {.start = median(parts, &Part::start),
                       .end = median(parts, &Part::end),
                       .bytes = median(parts, &Part::bytes),
                       .peak = median(parts, &Part::peak),
                       .sample = median(parts, &Part::sample)};
    }
    const float bytes = median(of_rail, [](const auto& one) { return one.second.bytes; });
    std::erase_if(of_rail, [&](const auto& one) { return !alike(one.second.bytes, bytes, kSameWork); });
    std::vector<Part> parts;
    for (const auto& [rail, part] : of_rail) parts.push_back(part);
    const Usual usual = usual_of(parts, least_lag);
    for (const auto& [rail, part] : of_rail) {
      ++records[rail].steps;
      const float slow = usual.slower(part);
      if (slow <= std::max(usual.slow_from, part.sample)) continue;
      records[rail].lapses.push_back({step, Lag::slow, slow, true, false, part.peak, usual.part.peak});
    }
  }
  for (std::size_t rail = 0; rail < rails.size(); ++rail) {
    records[rail].owner = rail;
    for (const Runner& runner : rails[rail]) records[rail].ports.push_back(runner.member->id);
  }
  return records;
}

}  // namespace

void find_stragglers(Job& job, std::span<const Member> members, double least_lag, std::optional<Nanos> clock_error_ns) {
  measure(job, members);
  // On one host alone, the only peers that a port has are the other rails.
  const bool one_host = std::ranges::all_of(members, [](const Member& member) { return member.host == 0; });
  std::vector<Record> records(members.size());
  std::vector<std::vector<Runner>> rails(job.rails.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    records[i] = {.ports = {members[i].id}, .owner = one_host ? i : members[i].host};
    rails[one_host ? 0 : job.ports[members[i].id].rail].push_back({&members[i], &records[i]});
  }
  job.comparison = Job::Comparison::no_peers;
  for (std::vector<Runner>& peers : rails) {
    if (peers.size() < 2) continue;
    keep_equals(job, peers);
    compare(job, peers, least_lag, clock_error_ns);
    job.comparison = std::max(job.comparison, peers.empty() ? Job::Comparison::unequal_work : Job::Comparison::done);
  }
  std::erase_if(rails, [](const std::vector<Runner>& peers) { return peers.size() < 2; });
  job.delays = find_delays(job, records, compare_rails(job, rails, least_lag), clock_error_ns);
}

}  // namespace rdmascope::steps

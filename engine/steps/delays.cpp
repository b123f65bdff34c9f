#include "engine/steps/delays.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/steps/median.h"

namespace rdmascope::steps {
namespace {

constexpr std::size_t kLeastLapses = 3;
/// How often a job in which all hosts lapse alike may have one that seems to do so persistently.
constexpr double kChance = 0.01;

/// The lapses of all records, to say how often the others lapse.
class Odds {
 public:
  explicit Odds(std::span<const Record> records) {
    for (const Record& record : records) {
      for (Sample* sample : {&all_, &by_owner_[record.owner]}) {
        sample->steps += static_cast<double>(record.steps);
        ++sample->records;
        for (const Lapse& lapse : record.lapses) sample->delays.push_back(lapse.delay);
      }
      for (const Lapse& lapse : record.lapses) by_step_[lapse.step].delays.push_back(lapse.delay);
    }
    std::ranges::sort(all_.delays);
    for (auto* samples : {&by_owner_, &by_step_}) {
      for (auto& [key, sample] : *samples) std::ranges::sort(sample.delays);
    }
  }

  /// Whether `lapses`, counted as `as_many`, are too many for one that lapses as often as the others do.
  [[nodiscard]] bool beyond_chance(const Record& record, const std::vector<Lapse>& lapses, std::size_t as_many) const {
    const Sample& own = by_owner_.at(record.owner);
    const auto steps = static_cast<double>(record.steps);
    const auto count = static_cast<double>(as_many);
    const float least = median(lapses, &Lapse::delay) / 2;
    double apart = all_.from(least);
    for (const Lapse& lapse : lapses) apart -= by_step_.at(lapse.step).from(least);
    // Half a lapse of one host is added, since never having seen one does not make it impossible.
    const auto rate_of = [&](double seen, double share) {
      return (seen + own.records / 2) / (share * (all_.steps - own.steps) + own.records);
    };
    // Those that lapse in the same steps may only be waiting for this one.
    const double rate = std::min(rate_of(all_.from(least) - own.from(least), 1),
                                 rate_of(apart, 1 - static_cast<double>(lapses.size()) / steps));
    if (count <= rate * steps) return false;
    // The first term of the binomial tail, which is most of it.
    double log_chance = count * std::log(rate) + (steps - count) * std::log1p(-rate);
    for (std::size_t i = 0; i < as_many; ++i)
      log_chance += std::log((steps - static_cast<double>(i)) / static_cast<double>(i + 1));
    return log_chance < std::log(kChance / static_cast<double>(by_owner_.size()));
  }

 private:
  struct Sample {
    std::vector<float> delays;
    double steps = 0;
    double records = 0;

    [[nodiscard]] double from(float least) const {
      return static_cast<double>(delays.end() - std::ranges::lower_bound(delays, least));
    }
  };

  Sample all_;
  std::map<std::size_t, Sample> by_owner_;
  std::map<std::size_t, Sample> by_step_;
};

/// How much longer the delay's steps took than the others, in all. Nothing if there are too few others.
std::optional<double> lengthening(const Delay& delay, const Job& job) {
  std::vector<Nanos> with;
  std::vector<Nanos> without;
  for (std::size_t i = 0; i < job.steps.size(); ++i) {
    const std::optional<Nanos> period = job.steps[i].period_ns;
    if (period) (std::ranges::binary_search(delay.steps, i) ? with : without).push_back(*period);
  }
  if (without.size() < kLeastLapses) return std::nullopt;
  return static_cast<double>(median(with) - median(without)) * static_cast<double>(delay.steps.size());
}

/// Where the job also has steps without the delay, their period shows what it cost. Otherwise the delay itself does.
void set_cost(Delay& delay, const Job& job, double delays_ns) {
  double time = 0;
  for (const Step& step : job.steps) time += static_cast<double>(step.period_ns.value_or(job.step_period_ns));
  const double longer = lengthening(delay, job).value_or(0);
  // Steps in which it only just failed to stand out are no measure.
  delay.cost_ns = static_cast<Nanos>(longer >= delays_ns / 2 ? longer : delays_ns);
  delay.cost = std::min(1.0, static_cast<double>(delay.cost_ns) / time);
}

/// A delay, and the sum of its lapses, by which it is ranked.
struct Suspect {
  Delay delay;
  double delays_ns = 0;
};

std::optional<Suspect> suspect_of(const Record& record, Lag lag, const Job& job, const Odds& odds,
                                  std::optional<Nanos> clock_error_ns) {
  std::vector<Lapse> lapses;
  std::ranges::copy_if(record.lapses, std::back_inserter(lapses), [&](const Lapse& one) { return one.lag == lag; });
  const float usual = median(lapses, &Lapse::delay);
  // A rate that stays low for a whole step is no accident, so such steps together count as one more.
  const bool capped =
      lag == Lag::slow && lapses.size() > 1 && lapses.size() < record.steps &&
      std::ranges::all_of(lapses, [](const Lapse& one) { return one.peak < kCappedRate * one.peers_peak; });
  const std::size_t count = lapses.size() + (capped ? 1 : 0);
  if (count < kLeastLapses || !odds.beyond_chance(record, lapses, count)) return std::nullopt;
  Suspect suspect{{.lag = lag,
                   .ports = record.ports,
                   .delay_ns = static_cast<Nanos>(usual),
                   .peak_bps = 8.0 * median(lapses, &Lapse::peak),
                   .peers_peak_bps = 8.0 * median(lapses, &Lapse::peers_peak),
                   .clocks = check_clocks(lag, static_cast<Nanos>(usual), clock_error_ns)}};
  for (const Lapse& lapse : lapses) {
    suspect.delay.steps.push_back(lapse.step);
    suspect.delays_ns += lapse.delay;
  }
  const auto fresh = static_cast<std::size_t>(std::ranges::count(lapses, false, &Lapse::carried_over));
  if (lag == Lag::slow || 2 * fresh >= lapses.size()) return suspect;

  // It mostly starts as late as it ended. If it was as late in the other steps too, that may be its clock. So may
  // a delay that came once and stayed, while the job kept its pace: the clock was set.
  const auto others = static_cast<double>(record.steps - lapses.size());
  const bool kept_pace =
      fresh > 0 && lengthening(suspect.delay, job).value_or(suspect.delays_ns) < suspect.delays_ns / 4;
  suspect.delay.like_clock_offset =
      others == 0 || kept_pace || (record.start_lag_sum - suspect.delays_ns) / others >= usual / 2;
  const bool excused = suspect.delay.like_clock_offset ? suspect.delay.clocks == ClockCheck::within : fresh == 0;
  return excused ? std::nullopt : std::optional(suspect);
}

std::vector<Suspect> suspects_of(std::span<const Record> records, const Job& job, std::optional<Nanos> clock_error_ns) {
  const Odds odds(records);
  std::vector<Suspect> suspects;
  for (const Record& record : records) {
    for (const Lag lag : {Lag::late, Lag::slow}) {
      if (auto suspect = suspect_of(record, lag, job, odds, clock_error_ns)) suspects.push_back(std::move(*suspect));
    }
  }
  std::ranges::stable_sort(suspects, std::greater{},
                           [](const Suspect& one) { return std::pair(!one.delay.like_clock_offset, one.delays_ns); });
  return suspects;
}

/// Whether most of the steps of `lesser` are among those of `greater`.
bool in_steps_of(const Delay& lesser, const Delay& greater) {
  const auto shared = std::ranges::count_if(
      lesser.steps, [&](std::size_t step) { return std::ranges::binary_search(greater.steps, step); });
  return 4 * static_cast<std::size_t>(shared) >= 3 * lesser.steps.size();
}

/// How a suspect stands to one that is further behind.
enum class Tie : std::uint8_t { none, likewise, only_waited };

Tie tie_of(const Suspect& lesser, const Suspect& greater, const Job& job) {
  const Delay& own = lesser.delay;
  const Delay& other = greater.delay;
  if (own.like_clock_offset != other.like_clock_offset) return Tie::none;
  const bool same_steps = in_steps_of(own, other);
  if (own.lag == Lag::late) return other.lag == Lag::late && same_steps ? Tie::likewise : Tie::none;
  if (own.capped() && other.capped() && same_steps) return Tie::likewise;
  // A straggler's neighbours on its rail end late too, in its steps and as they catch up after them.
  const std::size_t middle = own.steps[own.steps.size() / 2];
  const auto same_rail = [&](PortId id) { return job.ports[id].rail == job.ports[own.ports.front()].rail; };
  const bool neighbour =
      other.steps.front() < middle && middle < other.steps.back() && std::ranges::any_of(other.ports, same_rail);
  if (!same_steps && !neighbour) return Tie::none;
  const bool as_slow = other.lag == Lag::slow && lesser.delays_ns >= greater.delays_ns / 2;
  if (own.capped()) return neighbour && other.lag == Lag::slow && !as_slow ? Tie::only_waited : Tie::none;
  return as_slow ? Tie::likewise : Tie::only_waited;
}

/// Ports that are behind in the same way and the same steps are one delay. Those that only waited are none.
std::vector<Suspect> joined_by_steps(std::vector<Suspect> suspects, const Job& job) {
  std::vector<Suspect> leaders;
  for (Suspect& suspect : suspects) {
    const Delay& delay = suspect.delay;
    const auto leader =
        std::ranges::find_if(leaders, [&](const Suspect& other) { return tie_of(suspect, other, job) != Tie::none; });
    if (leader == leaders.end()) {
      leaders.push_back(std::move(suspect));
    } else if (tie_of(suspect, *leader, job) == Tie::likewise) {
      // In a ring, the hosts after a late one are as late, but start just after it.
      const bool sooner = delay.lag == Lag::late && delay.delay_ns < leader->delay.delay_ns &&
                          suspect.delays_ns > 0.9 * leader->delays_ns;
      std::vector<PortId>& ports = leader->delay.ports;
      ports.insert(sooner ? ports.begin() : ports.end(), delay.ports.front());
      if (sooner) leader->delay.delay_ns = delay.delay_ns;
    }
  }
  return leaders;
}

/// A slow rail is put down to the port of it that is behind in the same steps, if there is one.
void add_rail(std::vector<Suspect>& suspects, Suspect rail, const Job& job) {
  const auto on_rail = [&](PortId id) { return job.ports[id].rail == job.ports[rail.delay.ports.front()].rail; };
  const auto holder = std::ranges::find_if(suspects, [&](const Suspect& one) {
    return !one.delay.like_clock_offset && std::ranges::any_of(one.delay.ports, on_rail) &&
           in_steps_of(one.delay, rail.delay);
  });
  if (holder == suspects.end()) {
    rail.delay.scope = Delay::Scope::rail_unknown;
    std::ranges::stable_sort(rail.delay.ports, std::greater{}, [&](PortId id) { return job.ports[id].end_lag_ns; });
    suspects.push_back(std::move(rail));
  } else if (on_rail(holder->delay.ports.front())) {
    holder->delay.scope = Delay::Scope::rail;
    if (holder->delay.lag == Lag::late) return;
    holder->delay.steps = std::move(rail.delay.steps);
    holder->delay.delay_ns = rail.delay.delay_ns;
    holder->delays_ns = rail.delays_ns;
  }
}

}  // namespace

std::vector<Delay> find_delays(const Job& job, std::span<const Record> ports, std::span<const Record> rails,
                               std::optional<Nanos> clock_error_ns) {
  std::vector<Suspect> suspects = joined_by_steps(suspects_of(ports, job, clock_error_ns), job);
  for (Suspect& rail : suspects_of(rails, job, clock_error_ns)) add_rail(suspects, std::move(rail), job);
  std::vector<Delay> delays;
  for (Suspect& suspect : suspects) set_cost(delays.emplace_back(std::move(suspect.delay)), job, suspect.delays_ns);
  std::ranges::stable_sort(delays, std::greater{}, &Delay::cost_ns);
  return delays;
}

}  // namespace rdmascope::steps

#include "engine/steps/phases.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "engine/steps/median.h"

namespace rdmascope::steps {
namespace {

constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

/// A phase begins once this share of the ports sends, and ends when at most the second does. Both are under half,
/// since ports that wait for a straggler take turns.
constexpr double kBusyShare = 0.37;
constexpr double kQuietShare = 0.26;
/// A phase with less than this share of the usual bytes belongs to its nearest neighbour.
constexpr double kFragment = 0.1;

/// Steps send the same bytes, and take the same time as a neighbour. Among few, chance does that more easily.
constexpr double kSameBytes = 0.2;
constexpr double kExactBytes = 0.05;
constexpr double kSameTime = 0.15;
constexpr std::size_t kFewSteps = 8;
constexpr std::size_t kLeastSteps = 3;
/// This share of the phases, and of their time, must be such steps.
constexpr double kRegularShare = 0.6;
/// A pause, as for a checkpoint, counts as at most this many periods.
constexpr Nanos kLongestPause = 10;
/// Regular phases are still the parts of one step if a few of them at a time lie between much longer gaps.
constexpr Nanos kMuchLonger = 4;
constexpr std::size_t kMostParts = 32;

/// How many of some windows are open, as time goes on.
class Overlap {
 public:
  void add(Nanos start, Nanos end) {
    starts_.push_back(start);
    ends_.push_back(end);
  }
  void sort() {
    std::ranges::sort(starts_);
    std::ranges::sort(ends_);
  }
  void seek(Nanos time) {
    started_ = static_cast<std::size_t>(std::ranges::upper_bound(starts_, time) - starts_.begin());
    ended_ = static_cast<std::size_t>(std::ranges::upper_bound(ends_, time) - ends_.begin());
  }
  void advance(Nanos time) {
    while (started_ < starts_.size() && starts_[started_] <= time) ++started_;
    while (ended_ < ends_.size() && ends_[ended_] <= time) ++ended_;
  }
  [[nodiscard]] Nanos next_change() const {
    return std::min(started_ < starts_.size() ? starts_[started_] : kNever,
                    ended_ < ends_.size() ? ends_[ended_] : kNever);
  }
  [[nodiscard]] double count() const { return static_cast<double>(started_) - static_cast<double>(ended_); }

 private:
  std::vector<Nanos> starts_;
  std::vector<Nanos> ends_;
  std::size_t started_ = 0;
  std::size_t ended_ = 0;
};

/// The phase that holds the middle byte, so that many small ones do not count.
const Phase& typical(const std::vector<Phase>& phases) {
  std::vector<const Phase*> sorted;
  double left = 0;
  for (const Phase& phase : phases) {
    sorted.push_back(&phase);
    left += phase.bytes / 2;
  }
  std::ranges::sort(sorted, {}, &Phase::bytes);
  for (const Phase* phase : sorted) {
    left -= phase->bytes;
    if (left <= 0) return *phase;
  }
  return *sorted.back();
}

Nanos gap_before(const std::vector<Phase>& phases, std::size_t i) {
  return i > 0 && i < phases.size() && phases[i].follows ? phases[i].busy.start_ns - phases[i - 1].busy.end_ns : kNever;
}

/// Joins phase i to the one before it wherever `joins(i)`.
std::vector<Phase> joined(const std::vector<Phase>& phases, auto joins) {
  std::vector<Phase> fewer;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    if (!phases[i].follows || !joins(i)) {
      fewer.push_back(phases[i]);
      continue;
    }
    fewer.back().busy.end_ns = phases[i].busy.end_ns;
    fewer.back().own.end_ns = phases[i].own.end_ns;
    fewer.back().bytes += phases[i].bytes;
  }
  return fewer;
}

/// The ports' bursts, laid side by side.
class Fleet {
 public:
  explicit Fleet(std::span<const SendLog* const> logs) : logs_(logs) {
    for (const SendLog* log : logs) {
      double bytes = 0;
      Nanos observed = 1;
      for (const Burst& burst : log->bursts) {
        sending_.add(burst.start_ns, burst.end_ns);
        bytes += burst.bytes;
      }
      for (const Window& window : log->observed) {
        observed_.add(window.start_ns, window.end_ns);
        observed += window.length();
      }
      rates_.push_back(bytes / static_cast<double>(observed));
      most_bursts_ = std::max(most_bursts_, log->bursts.size());
    }
    sending_.sort();
    observed_.sort();
  }

  /// The times in which many ports sent. `own` reaches as far as most ports were observed.
  [[nodiscard]] std::vector<Phase> busy_times() {
    double most_observed = 0;
    for (Nanos time = 0; (time = observed_.next_change()) != kNever;) {
      observed_.advance(time);
      most_observed = std::max(most_observed, observed_.count());
    }
    observed_.seek(rate::kBeforeTime);
    enum class State : std::uint8_t { unobserved, quiet, busy };
    State state = State::unobserved;
    std::vector<Phase> phases;
    Phase next;
    for (Nanos time = 0; (time = std::min(sending_.next_change(), observed_.next_change())) != kNever;) {
      sending_.advance(time);
      observed_.advance(time);
      const double ports = observed_.count();
      const double bar = (state == State::busy ? kQuietShare : kBusyShare) * ports;
      const State now = 2 * ports <= most_observed ? State::unobserved
                        : sending_.count() > bar   ? State::busy
                                                   : State::quiet;
      if (now == state) continue;
      if (state == State::unobserved) next = {.own = {time, time}};
      if (now == State::busy) next.busy.start_ns = time;
      if (state == State::busy) {
        next.busy.end_ns = time;
        phases.push_back(next);
        next.follows = true;
      }
      if (now == State::unobserved && next.follows) phases.back().own.end_ns = time;
      state = now;
    }
    // Ports that send at random cross the bar far more often than any of them sends.
    return phases.size() <= 4 * most_bursts_ ? phases : std::vector<Phase>{};
  }

  /// Divides the time between the phases, and counts their bytes. Ports start at about the same time, but may end much
  /// later than the others. So the cut is at the quietest moment shortly before a phase.
  void divide(std::vector<Phase>& phases) {
    const Nanos shortly = upper_median(phases, [](const Phase& phase) { return phase.busy.length(); });
    for (std::size_t i = 0; i < phases.size(); ++i) {
      Phase& phase = phases[i];
      const Nanos earliest = phase.follows ? phases[i - 1].busy.end_ns : phase.own.start_ns;
      const Nanos start = phase.busy.start_ns;
      phase.own.start_ns = quietest({std::max(earliest, start - std::max(shortly, phase.busy.length())), start});
      if (phase.follows) phases[i - 1].own.end_ns = phase.own.start_ns;
    }
    for (Phase& phase : phases) {
      double bytes = 0;
      double ports = 0;
      for (const SendLog* log : logs_) {
        if (!covers(*log, phase.busy)) continue;
        bytes += bytes_in(*log, phase);
        ++ports;
      }
      phase.bytes = bytes / std::max(ports, 1.0);
    }
  }

  /// Where the samples end, the next phase may just have begun. Takes that from the last one.
  void trim(std::vector<Phase>& phases) {
    for (std::size_t i = 0; i < phases.size(); ++i) {
      Phase& phase = phases[i];
      const Nanos edge = phase.own.end_ns;
      if (gap_before(phases, i + 1) != kNever) continue;
      phase.own.end_ns = quietest({std::max(phase.busy.end_ns, edge - phase.busy.length()), edge});
    }
  }

  /// Whether the ports stopped to wait for one of them: those that sent too little in `first` made up for it in
  /// `second`. A step is not over until every port has sent its share.
  [[nodiscard]] bool is_stall(const Phase& first, const Phase& second) const {
    struct Sent {
      double first, second, usual;
    };
    std::vector<Sent> ports;
    Sent all{};
    for (std::size_t i = 0; i < logs_.size(); ++i) {
      if (!covers(*logs_[i], {first.busy.start_ns, second.busy.end_ns})) continue;
      const Sent& sent = ports.emplace_back(Sent{bytes_in(*logs_[i], first), bytes_in(*logs_[i], second), rates_[i]});
      all = {all.first + sent.first, all.second + sent.second, all.usual + sent.usual};
    }
    double apart = 0;
    double together = 0;
    double worst = 0;
    for (const Sent& sent : ports) {
      const double share = sent.usual / all.usual;
      apart += std::pow(sent.second - share * all.second, 2);
      together += std::pow(sent.first + sent.second - share * (all.first + all.second), 2);
      worst = std::max(worst, 1 - sent.first / (share * all.first));
    }
    // The throttled end of a step complements the next one too, but a step starts at full speed.
    return worst > 0.75 && together < apart / 2 && peak_in(first) >= 0.4F * peak_in(second);
  }

 private:
  static double bytes_in(const SendLog& log, const Phase& phase) {
    double bytes = 0;
    for (const Burst& burst : bursts_in(log, phase.own)) bytes += burst.bytes;
    return bytes;
  }

  [[nodiscard]] float peak_in(const Phase& phase) const {
    float peak = 0;
    for (const SendLog* log : logs_) {
      for (const Burst& burst : bursts_in(*log, phase.own)) peak = std::max(peak, burst.peak);
    }
    return peak;
  }

  /// The middle of the longest time in which the fewest ports sent.
  Nanos quietest(Window window) {
    std::pair<double, Nanos> best(-std::numeric_limits<double>::infinity(), 0);
    Nanos moment = window.start_ns;
    sending_.seek(window.start_ns);
    for (Nanos time = window.start_ns; time < window.end_ns; sending_.advance(time)) {
      const Nanos length = std::min(sending_.next_change(), window.end_ns) - time;
      if (const std::pair here(-sending_.count(), length); here > best) {
        best = here;
        moment = time + length / 2;
      }
      time += length;
    }
    return moment;
  }

  std::span<const SendLog* const> logs_;
  std::vector<double> rates_;  ///< Each port's mean.
  std::size_t most_bursts_ = 0;
  Overlap sending_;
  Overlap observed_;
};

/// The number of ports that send may cross the bar several times as a phase begins or ends.
std::vector<Phase> without_flicker(const std::vector<Phase>& phases, Nanos sample_ns) {
  std::vector<Nanos> gaps{0};
  for (std::size_t i = 0; i < phases.size(); ++i) {
    if (phases[i].follows) gaps.push_back(gap_before(phases, i));
  }
  std::ranges::sort(gaps);
  const Nanos shortest = std::min(gaps[gaps.size() * 3 / 4] / 8, 4 * sample_ns);
  return joined(phases, [&](std::size_t i) { return gap_before(phases, i) < shortest; });
}

std::vector<Phase> without_stalls(const std::vector<Phase>& phases, const Fleet& fleet) {
  return joined(phases, [&](std::size_t i) {
    // The end of one step and the start of the next also add up. But less is sent before a wait than after it.
    const Phase& first = phases[i - 1];
    const bool in_order = alike(first.bytes, phases[i].bytes, kFragment)
                              ? gap_before(phases, i) < gap_before(phases, i + 1)
                              : first.bytes < phases[i].bytes;
    const bool after_rest = gap_before(phases, i - 1) >= gap_before(phases, i) / 8;
    return in_order && after_rest && fleet.is_stall(first, phases[i]);
  });
}

std::vector<Phase> without_fragments(const std::vector<Phase>& phases) {
  const double least = kFragment * typical(phases).bytes;
  // Between two whole phases, only the longest gap parts them.
  std::vector<bool> parts(phases.size());
  std::optional<std::size_t> longest;
  bool after_whole = false;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    after_whole &= phases[i].follows;
    if (!longest || gap_before(phases, i) > gap_before(phases, *longest)) longest = i;
    // At the edge of what was observed there is no second neighbour, and a fragment may be that of an unseen step.
    const bool last = gap_before(phases, i + 1) == kNever;
    if (phases[i].bytes < least && !last) continue;
    if (after_whole || phases[i].bytes >= least) parts[*longest] = true;
    longest.reset();
    after_whole = true;
  }
  return joined(phases, [&](std::size_t i) { return !parts[i]; });
}

/// Phases as steps, and how well that fits.
struct Fit {
  std::vector<Phase> phases;
  double regular = 0;  ///< The share of the time that is in regular steps; 0 if they are too few.
  double exact = 0;    ///< Likewise, in those that sent just the usual bytes.
  Nanos gap_ns = 0;    ///< The median.
};

Fit fit_of(std::vector<Phase> all) {
  Fit fit{std::move(all)};
  const std::vector<Phase>& phases = fit.phases;
  const auto period_before = [&](std::size_t i) { return gap_before(phases, i) + phases[i - 1].busy.length(); };
  std::vector<std::size_t> linked;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    if (phases[i].follows) linked.push_back(i);
  }
  fit.gap_ns = median(linked, [&](std::size_t i) { return gap_before(phases, i); });
  const Nanos period = median(linked, period_before);
  const double bytes = median(phases, &Phase::bytes);
  // A job that slows down changes its period, but still computes for as long.
  const auto same_time = [&](std::size_t i, std::size_t other) {
    return gap_before(phases, other) != kNever && (alike(period_before(i), period_before(other), kSameTime) ||
                                                   alike(gap_before(phases, i), gap_before(phases, other), kSameTime));
  };
  double time = 0;
  double regular_time = 0;
  double regular = 0;
  for (const std::size_t i : linked) {
    const auto length = static_cast<double>(std::min(period_before(i) / kLongestPause, period));
    time += length;
    if (!alike(phases[i - 1].bytes, bytes, phases.size() < kFewSteps ? kExactBytes : kSameBytes)) continue;
    if (!same_time(i, i - 1) && !same_time(i, i + 1)) continue;
    regular_time += length;
    fit.exact += alike(phases[i - 1].bytes, bytes, kExactBytes) ? length : 0;
    ++regular;
  }
  if (regular >= std::max<double>(kLeastSteps - 1, kRegularShare * static_cast<double>(linked.size())) && time > 0)
    fit.regular = regular_time / time;
  fit.exact /= std::max(time, 1.0);
  return fit;
}

/// A step may be several phases, such as the buckets of an all-reduce. Tries ever longer gaps as those between steps.
Fit best_fit(const std::vector<Phase>& phases, Nanos sample_ns) {
  Fit best;
  std::size_t tried = 0;
  for (Nanos shortest = 0; shortest < kNever / 2; shortest = std::max(sample_ns, shortest + shortest / 3 + 1)) {
    const std::vector<Phase> fewer = joined(phases, [&](std::size_t i) { return gap_before(phases, i) < shortest; });
    if (fewer.size() < kLeastSteps) break;
    if (std::exchange(tried, fewer.size()) == fewer.size()) continue;
    Fit fit = fit_of(without_fragments(fewer));
    // Samples miss some of the gaps that are hardly longer than they are.
    if (fit.regular < kRegularShare || fit.gap_ns < sample_ns + sample_ns / 2) continue;
    const bool tidier =
        fit.exact > best.exact && fit.gap_ns < 2 * best.gap_ns && 2 * fit.phases.size() > best.phases.size();
    const bool of_parts = fit.regular >= best.regular && fit.gap_ns / kMuchLonger >= best.gap_ns &&
                          fit.phases.size() * kMostParts >= best.phases.size();
    if (tidier || of_parts || fit.regular > best.regular + 0.3) best = std::move(fit);
  }
  // Phases of different sizes may also take turns, with no longer gap between the steps.
  for (std::size_t parts = 2; best.phases.empty() && parts <= kFewSteps && parts * kFewSteps <= phases.size();
       ++parts) {
    Fit fit = fit_of(joined(phases, [&](std::size_t i) { return i % parts != 0; }));
    if (std::min(fit.regular, fit.exact) >= 0.9 && fit.gap_ns >= 2 * sample_ns) best = std::move(fit);
  }
  return best;
}

/// Leaves out other traffic, and steps that the edge of a recording cut short.
std::vector<Phase> whole_steps(const std::vector<Phase>& phases) {
  const double bytes = median(phases, &Phase::bytes);
  std::vector<Phase> steps;
  bool kept = false;
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const bool at_edge = !phases[i].follows || gap_before(phases, i + 1) == kNever;
    const bool after_step = std::exchange(kept, alike(phases[i].bytes, bytes, at_edge ? kExactBytes : kSameBytes));
    if (kept) steps.emplace_back(phases[i]).follows &= after_step;
  }
  return steps;
}

}  // namespace

std::span<const Burst> bursts_in(const SendLog& log, Window window) {
  const auto first = std::ranges::lower_bound(log.bursts, window.start_ns, {}, &Burst::start_ns);
  return {first, std::ranges::lower_bound(first, log.bursts.end(), window.end_ns, {}, &Burst::start_ns)};
}

bool covers(const SendLog& log, Window window) {
  const auto found = std::ranges::lower_bound(log.observed, window.end_ns, {}, &Window::end_ns);
  return found != log.observed.end() && found->start_ns <= window.start_ns;
}

std::vector<Phase> find_phases(std::span<const SendLog* const> logs) {
  Fleet fleet(logs);
  std::vector<Phase> phases = fleet.busy_times();
  if (phases.size() < kLeastSteps) return {};
  fleet.divide(phases);
  const auto sample_ns =
      static_cast<Nanos>(median(logs, [](const SendLog* log) { return median(log->bursts, &Burst::sample_ns); }));
  phases = best_fit(without_stalls(without_flicker(phases, sample_ns), fleet), sample_ns).phases;
  fleet.trim(phases);
  fleet.divide(phases);
  phases = whole_steps(phases);
  return phases.size() >= kLeastSteps ? phases : std::vector<Phase>{};
}

}  // namespace rdmascope::steps

#include "engine/steps/send_log.h"

#include <algorithm>
#include <bit>
#include <functional>

namespace rdmascope::steps {
namespace {

using rate::Interval;
using rate::Trust;

/// Below this share of its peak a port is idle: keepalives and management traffic go on all the time.
constexpr double kIdleShare = 0.0002;
/// Joining bursts keeps at least this many gaps, and all that are an eighth as long as those.
constexpr std::size_t kGapsKept = 16;
constexpr Nanos kMuchShorter = 8;
/// A log that has just filled is cut into at least this many windows.
constexpr Nanos kFirstWindows = 8;

/// For how long a sample was busy, if the port sent at `rate`.
Nanos busy_ns(const Interval& sample, double rate) {
  return rate > sample.rate() ? static_cast<Nanos>(sample.amount / rate * 1e9) : sample.length();
}

void join(Burst& burst, const Burst& next) {
  burst.end_ns = next.end_ns;
  burst.bytes += next.bytes;
  burst.peak = std::max(burst.peak, next.peak);
  burst.tail_ns = next.tail_ns;
  burst.trickle_ns = next.trickle_ns;
  burst.sample_ns = std::max(burst.sample_ns, next.sample_ns);
}

/// Both are powers of two.
bool in_window(Nanos time, Nanos window, Nanos stride) { return (time & (stride - 1)) < window; }

}  // namespace

bool SendLogger::is_observed(const Interval& interval, double rate) const noexcept {
  // A port that starts again may look like a counter that caught up. Only a rate beyond its peak shows that it was one.
  if (interval.trust == Trust::none && (interval.amount == 0 || rate > 1.1 * peak_)) return false;
  if (log_.sampled &&
      !(in_window(interval.start_ns, window_ns_, stride_ns_) && in_window(interval.end_ns, window_ns_, stride_ns_)))
    return false;
  if (interval.trust < Trust::gap || rate <= kIdleShare * peak_) return true;
  // A gap in which the port sent may hide whole steps, unless it is shorter than a burst, or is hardly a gap.
  const Nanos open = run_.level == Level::data ? run_.last.end_ns - run_.first.start_ns : 0;
  const Nanos before = log_.bursts.empty() ? 0 : log_.bursts.back().end_ns - log_.bursts.back().start_ns;
  return interval.length() <= std::max({open, before, 2 * sample_ns_});
}

void SendLogger::observe(const Interval& interval) {
  std::vector<Window>& observed = log_.observed;
  if (!observed.empty() && observed.back().end_ns == interval.start_ns) [[likely]] {
    observed.back().end_ns = interval.end_ns;
    return;
  }
  end_run(Level::idle);
  last_rate_ = 0;
  // A window without a burst says nothing of steps, and there could be any number of them.
  if (!observed.empty() && (log_.bursts.empty() || log_.bursts.back().end_ns <= observed.back().start_ns))
    observed.pop_back();
  observed.push_back({interval.start_ns, interval.end_ns});
}

void SendLogger::add(std::span<const Interval> intervals, std::uint64_t rate_bps, std::size_t most_bursts) {
  const double line = static_cast<double>(rate_bps) / 8;
  for (const Interval& interval : intervals) {
    double rate = interval.rate();
    // After the clock was set back, the log waits for it to catch up.
    const bool again = !log_.observed.empty() && interval.start_ns < log_.observed.back().end_ns;
    if (again || !is_observed(interval, rate)) continue;
    observe(interval);
    if (interval.trust != Trust::exact) rate = std::min(rate, line > 0 ? line : peak_ > 0 ? peak_ : rate);
    if (interval.trust == Trust::exact && interval.amount > 0) sample_ns_ = interval.length();
    peak_ = std::max(peak_, rate);
    const Level level = rate > kDataShare * peak_   ? Level::data
                        : rate > kIdleShare * peak_ ? Level::trickle
                                                    : Level::idle;
    // What looked like data before the port had shown its peak ends here too.
    if (level != run_.level || (level == Level::data && run_.peak < kDataShare * rate)) {
      end_run(level);
      if (log_.bursts.size() >= most_bursts) shrink(most_bursts);
      run_.first = interval;
    }
    if (++run_.samples == 2) run_.second_rate = rate;
    run_.last = interval;
    run_.rate_before_last = last_rate_;
    run_.bytes += interval.amount;
    run_.peak = std::max(run_.peak, rate);
    last_rate_ = rate;
  }
}

void SendLogger::end_run(Level next) {
  if (run_.level == Level::data) add_burst();
  // A trickle that runs into data is not the end of anything: it is ACKs for a peer that started sooner.
  if (run_.level == Level::trickle && next != Level::data) add_tail();
  run_ = {.level = next};
}

/// A port starts and stops somewhere within a sample, at about the rate of the sample next to it.
void SendLogger::add_burst() {
  const bool whole_sample = run_.samples > 2;
  Burst burst{.start_ns = run_.first.end_ns - busy_ns(run_.first, whole_sample ? run_.second_rate : peak_),
              .end_ns = run_.last.start_ns + busy_ns(run_.last, whole_sample ? run_.rate_before_last : peak_),
              .bytes = static_cast<float>(run_.bytes),
              .peak = static_cast<float>(run_.peak),
              .sample_ns = static_cast<float>(std::max(run_.first.length(), run_.last.length()))};
  if (run_.samples == 1) {
    const Nanos length = std::max<Nanos>(1, busy_ns(run_.first, peak_));
    burst.start_ns = run_.first.start_ns + (run_.first.length() - length) / 2;
    burst.end_ns = burst.start_ns + length;
  }
  std::vector<Burst>& bursts = log_.bursts;
  const bool close = !bursts.empty() && burst.start_ns - bursts.back().end_ns < shortest_gap_;
  close ? join(bursts.back(), burst) : bursts.push_back(burst);
}

void SendLogger::add_tail() {
  if (log_.bursts.empty()) return;
  Burst& burst = log_.bursts.back();
  const Nanos reached = burst.end_ns + static_cast<Nanos>(burst.tail_ns);
  const Nanos end = run_.last.start_ns + busy_ns(run_.last, run_.rate_before_last);
  burst.trickle_ns = static_cast<float>(end - burst.end_ns);
  if (run_.first.start_ns - reached > std::max((reached - burst.start_ns) / 4, run_.first.length())) return;
  burst.tail_ns = burst.trickle_ns;
  burst.bytes += static_cast<float>(run_.bytes);
}

void SendLogger::join_bursts(std::size_t target) {
  std::vector<Burst>& bursts = log_.bursts;
  if (bursts.size() <= kGapsKept) return;
  std::vector<Nanos> gaps;
  for (std::size_t i = 1; i < bursts.size(); ++i) gaps.push_back(bursts[i].start_ns - bursts[i - 1].end_ns);
  std::ranges::sort(gaps, std::greater{});
  // The gaps between sampled windows are not the job's.
  const std::size_t kept = kGapsKept + log_.observed.size() - 2;
  if (kept >= gaps.size() || target >= gaps.size() || gaps[target] >= gaps[kept] / kMuchShorter) return;
  shortest_gap_ = gaps[kept] / kMuchShorter;
  std::size_t last = 0;
  for (std::size_t i = 1; i < bursts.size(); ++i) {
    if (bursts[i].start_ns - bursts[last].end_ns < shortest_gap_) {
      join(bursts[last], bursts[i]);
    } else {
      bursts[++last] = bursts[i];
    }
  }
  bursts.resize(last + 1);
}

void SendLogger::drop_outside_windows() {
  std::erase_if(log_.bursts, [&](const Burst& burst) { return !in_window(burst.start_ns, window_ns_, stride_ns_); });
  std::vector<Window> kept;
  auto burst = log_.bursts.begin();
  for (const Window& window : log_.observed) {
    for (; burst != log_.bursts.end() && burst->start_ns < window.end_ns; ++burst) {
      if (!kept.empty() && burst->start_ns < kept.back().end_ns) continue;
      const Nanos start = burst->start_ns & ~(stride_ns_ - 1);
      kept.push_back({std::max(start, window.start_ns), std::min(start + window_ns_, window.end_ns)});
    }
  }
  // The sample in hand has been observed, and keeps the log from going back in time.
  const Nanos now = log_.observed.back().end_ns;
  if (kept.empty() || kept.back().end_ns < now) kept.push_back({now, now});
  log_.observed = std::move(kept);
}

void SendLogger::shrink(std::size_t most_bursts) {
  const std::size_t target = most_bursts / 4 * 3;
  join_bursts(target);
  while (log_.bursts.size() > target) {
    const Nanos span = log_.bursts.back().end_ns - log_.bursts.front().start_ns;
    if (!log_.sampled) {
      window_ns_ = stride_ns_ =
          static_cast<Nanos>(std::bit_floor(static_cast<std::uint64_t>(span / kFirstWindows + 1)));
      log_.sampled = true;
    }
    stride_ns_ < span / 2 ? stride_ns_ *= 2 : window_ns_ /= 2;
    drop_outside_windows();
  }
}

SendLog SendLogger::log() const {
  SendLogger ended = *this;
  ended.end_run(Level::idle);
  std::erase_if(ended.log_.bursts, [&](const Burst& burst) { return burst.peak < kDataShare * peak_; });
  return std::move(ended.log_);
}

}  // namespace rdmascope::steps

#include "engine/analysis/series.h"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

constexpr int kMostSharpness = 10;
constexpr Nanos kFar = std::numeric_limits<Nanos>::max() / 4;

inline void absorb(Stretch& whole, const Stretch& next) {
  whole.end_ns = next.end_ns;
  whole.known_ns += next.known_ns;
  whole.amount += next.amount;
  whole.weighted += next.weighted;
  whole.low = std::min(whole.low, next.low);
  whole.peak = std::max(whole.peak, next.peak);
}

}  // namespace

Stretch sum_of(std::span<const Stretch> stretches) {
  Stretch whole{.start_ns = stretches.empty() ? 0 : stretches.front().start_ns};
  for (const Stretch& stretch : stretches) absorb(whole, stretch);
  return whole;
}

void Series::append(std::span<const Interval> intervals) {
  // After the clock was set back, time that is here already is not taken again.
  while (!intervals.empty() && !stretches_.empty() && intervals.front().start_ns < stretches_.back().end_ns) {
    intervals = intervals.subspan(1);
  }
  if (!intervals.empty() && !stretches_.empty()) {
    const Interval& first = intervals.front();
    Stretch& last = stretches_.back();
    if (first.amount == 0 && first.trust != Trust::none && last.amount == 0 && last.end_ns == first.start_ns) {
      last.end_ns = first.end_ns;
      last.known_ns += first.length();
      intervals = intervals.subspan(1);
    }
  }
  for (const Interval& interval : intervals) {
    if (interval.trust == Trust::none) continue;
    const double rate = interval.rate();
    const bool exact = interval.trust == Trust::exact;
    stretches_.push_back({interval.start_ns, interval.end_ns, interval.length(), interval.amount,
                          interval.amount * rate, exact ? static_cast<float>(rate) : Stretch::kNoLow,
                          exact ? static_cast<float>(rate) : -1});
  }
}

void Series::forget_before(Nanos time) {
  stretches_.erase(stretches_.begin(), std::ranges::upper_bound(stretches_, time, {}, &Stretch::end_ns));
}

bool Series::crowded(std::size_t stretches) const noexcept {
  return stretches_.size() > 2 * std::max(stretches, thinned_to_);
}

void Series::merge(const Detail& detail) {
  auto ahead = detail.moments.begin();
  Nanos behind = -kFar;
  auto kept = stretches_.begin();
  for (auto next = stretches_.begin(); next != stretches_.end(); ++kept) {
    Stretch whole = *next++;
    while (ahead != detail.moments.end() && *ahead <= whole.start_ns) behind = *ahead++;
    const Nanos coming = ahead == detail.moments.end() ? kFar : *ahead;
    Nanos width = std::min(whole.start_ns - behind, (coming - whole.start_ns) / 2) >> sharpness_;
    if (whole.end_ns > detail.even_from) width = std::min(width, detail.widest);
    const Nanos limit = whole.start_ns + width;
    while (next != stretches_.end() && next->end_ns <= limit) absorb(whole, *next++);
    *kept = whole;
  }
  stretches_.erase(kept, stretches_.end());
}

void Series::thin(const Detail& detail) {
  if (stretches_.empty()) return;
  const Nanos even =
      stretches_.back().end_ns - std::clamp(detail.even_from, stretches_.front().start_ns, stretches_.back().end_ns);
  const std::size_t most = detail.stretches + 2 * static_cast<std::size_t>(even / detail.widest);
  for (merge(detail); stretches_.size() > most && sharpness_ > 0; merge(detail)) --sharpness_;
  while (stretches_.size() > most) {  // More moments than room.
    for (std::size_t i = 0; i < stretches_.size(); i += 2) {
      stretches_[i / 2] = sum_of(all().subspan(i, std::min<std::size_t>(2, stretches_.size() - i)));
    }
    stretches_.resize((stretches_.size() + 1) / 2);
  }
  if (stretches_.size() < most / 3) sharpness_ = std::min(sharpness_ + 1, kMostSharpness);
  thinned_to_ = stretches_.size();
}

std::span<const Stretch> Series::touching(Nanos from, Nanos to) const {
  if (to <= from) return {};
  const auto first = std::ranges::upper_bound(stretches_, from, {}, &Stretch::end_ns);
  return {first, std::ranges::lower_bound(first, stretches_.end(), to, {}, &Stretch::start_ns)};
}

Stretch Series::between(Nanos from, Nanos to) const {
  Stretch whole{.start_ns = from};
  for (Stretch part : touching(from, to)) {
    const Nanos inside = std::min(to, part.end_ns) - std::max(from, part.start_ns);
    if (inside < part.end_ns - part.start_ns) {
      const double share = static_cast<double>(inside) / static_cast<double>(part.end_ns - part.start_ns);
      part.known_ns = static_cast<Nanos>(static_cast<double>(part.known_ns) * share);
      part.amount *= share;
      part.weighted *= share;
      if (part.amount > 0) {
        part.low = Stretch::kNoLow;
        part.peak = -1;
      }
    }
    absorb(whole, part);
  }
  whole.end_ns = to;
  return whole;
}

}  // namespace rdmascope::analysis

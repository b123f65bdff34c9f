#include "engine/analysis/series.h"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

constexpr int kMostSharpness = 10;
constexpr Nanos kFar = std::numeric_limits<Nanos>::max() / 4;

inline void absorb(Bucket& whole, const Bucket& next) {
  whole.end_ns = next.end_ns;
  whole.known_ns += next.known_ns;
  whole.amount += next.amount;
  whole.weighted += next.weighted;
  whole.low = std::min(whole.low, next.low);
  whole.peak = std::max(whole.peak, next.peak);
}

}  // namespace

Bucket sum_of(std::span<const Bucket> buckets) {
  Bucket whole{.start_ns = buckets.empty() ? 0 : buckets.front().start_ns};
  for (const Bucket& bucket : buckets) absorb(whole, bucket);
  return whole;
}

void Series::append(std::span<const Interval> intervals) {
  // After the clock was set back, time that is here already is not taken again.
  while (!intervals.empty() && !buckets_.empty() && intervals.front().start_ns < buckets_.back().end_ns) {
    intervals = intervals.subspan(1);
  }
  if (!intervals.empty() && !buckets_.empty()) {
    const Interval& first = intervals.front();
    Bucket& last = buckets_.back();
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
    buckets_.push_back({interval.start_ns, interval.end_ns, interval.length(), interval.amount, interval.amount * rate,
                        exact ? static_cast<float>(rate) : Bucket::kNoLow, exact ? static_cast<float>(rate) : -1});
  }
}

void Series::forget_before(Nanos time) {
  buckets_.erase(buckets_.begin(), std::ranges::upper_bound(buckets_, time, {}, &Bucket::end_ns));
}

bool Series::crowded(std::size_t buckets) const noexcept {
  return buckets_.size() > 2 * std::max(buckets, thinned_to_);
}

void Series::merge(const Detail& detail) {
  auto ahead = detail.moments.begin();
  Nanos behind = -kFar;
  auto kept = buckets_.begin();
  for (auto next = buckets_.begin(); next != buckets_.end(); ++kept) {
    Bucket whole = *next++;
    while (ahead != detail.moments.end() && *ahead <= whole.start_ns) behind = *ahead++;
    const Nanos coming = ahead == detail.moments.end() ? kFar : *ahead;
    Nanos width = std::min(whole.start_ns - behind, (coming - whole.start_ns) / 2) >> sharpness_;
    if (whole.end_ns > detail.even_from) width = std::min(width, detail.widest);
    const Nanos limit = whole.start_ns + width;
    while (next != buckets_.end() && next->end_ns <= limit) absorb(whole, *next++);
    *kept = whole;
  }
  buckets_.erase(kept, buckets_.end());
}

void Series::thin(const Detail& detail) {
  if (buckets_.empty()) return;
  const Nanos even =
      buckets_.back().end_ns - std::clamp(detail.even_from, buckets_.front().start_ns, buckets_.back().end_ns);
  const std::size_t most = detail.buckets + 2 * static_cast<std::size_t>(even / detail.widest);
  for (merge(detail); buckets_.size() > most && sharpness_ > 0; merge(detail)) --sharpness_;
  while (buckets_.size() > most) {  // More moments than room.
    for (std::size_t i = 0; i < buckets_.size(); i += 2) {
      buckets_[i / 2] = sum_of(all().subspan(i, std::min<std::size_t>(2, buckets_.size() - i)));
    }
    buckets_.resize((buckets_.size() + 1) / 2);
  }
  if (buckets_.size() < most / 3) sharpness_ = std::min(sharpness_ + 1, kMostSharpness);
  thinned_to_ = buckets_.size();
}

std::span<const Bucket> Series::touching(Nanos from, Nanos to) const {
  if (to <= from) return {};
  const auto first = std::ranges::upper_bound(buckets_, from, {}, &Bucket::end_ns);
  return {first, std::ranges::lower_bound(first, buckets_.end(), to, {}, &Bucket::start_ns)};
}

Bucket Series::between(Nanos from, Nanos to) const {
  Bucket whole{.start_ns = from};
  for (Bucket part : touching(from, to)) {
    const Nanos inside = std::min(to, part.end_ns) - std::max(from, part.start_ns);
    if (inside < part.end_ns - part.start_ns) {
      const double share = static_cast<double>(inside) / static_cast<double>(part.end_ns - part.start_ns);
      part.known_ns = static_cast<Nanos>(static_cast<double>(part.known_ns) * share);
      part.amount *= share;
      part.weighted *= share;
      if (part.amount > 0) {
        part.low = Bucket::kNoLow;
        part.peak = -1;
      }
    }
    absorb(whole, part);
  }
  whole.end_ns = to;
  return whole;
}

}  // namespace rdmascope::analysis

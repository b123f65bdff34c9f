#include "apps/top/trend.h"

#include <algorithm>
#include <utility>

namespace rdmascope::top {

void Sum::add(const rate::Interval& interval, Nanos length) noexcept {
  if (interval.trust == rate::Trust::none) return;
  const double rate = interval.rate();
  amount += rate * to_seconds(length);
  known_ns += length;
  if (interval.trust == rate::Trust::exact) highest = std::max(highest, rate);
}

Sum& Sum::operator+=(const Sum& other) noexcept {
  amount += other.amount;
  known_ns += other.known_ns;
  highest = std::max(highest, other.highest);
  return *this;
}

std::optional<double> Sum::mean() const noexcept {
  return known_ns > 0 ? std::optional(amount / to_seconds(known_ns)) : std::nullopt;
}

std::optional<double> Sum::peak() const noexcept {
  // Below the mean, it shows only that the busy samples were the ones that could not be timed.
  return highest >= 0.999 * mean().value_or(0) ? std::optional(highest) : std::nullopt;
}

void History::add(const rate::Interval& interval, Nanos bucket_ns) {
  if (interval.start_ns < 0) return;
  buckets_.resize(kBuckets);
  const std::int64_t last = (interval.end_ns - 1) / bucket_ns;
  for (newest_ = std::max(newest_, last - kBuckets); newest_ < last;) buckets_[++newest_ % kBuckets] = {};
  for (std::int64_t at = std::max(interval.start_ns / bucket_ns, newest_ - kBuckets + 1); at <= last; ++at) {
    const Nanos start = std::max(interval.start_ns, at * bucket_ns);
    buckets_[at % kBuckets].add(interval, std::min(interval.end_ns - start, bucket_ns - start % bucket_ns));
  }
}

Sum History::sum(std::int64_t first, std::int64_t last) const {
  Sum total;
  if (buckets_.empty()) return total;
  for (auto at = std::max<std::int64_t>({first, newest_ - kBuckets + 1, 0}); at <= std::min(last, newest_); ++at) {
    total += buckets_[at % kBuckets];
  }
  return total;
}

void Recent::tick(Nanos now, std::size_t ticks, Nanos timeout) {
  if (arriving_.known_ns > 0) arrived_ = now;
  ticks_.insert(ticks_.begin(), std::exchange(arriving_, {}));
  ticks_.resize(ticks);
  Sum window;
  for (const Sum& tick : ticks_) window += tick;
  if (window.known_ns > 0 || now - arrived_ > timeout) value_ = window;
}

}  // namespace rdmascope::top

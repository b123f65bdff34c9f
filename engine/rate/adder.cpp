#include "engine/rate/adder.h"

#include <algorithm>
#include <limits>

namespace rdmascope::rate {

void Adder::add(std::size_t part, std::span<const Interval> intervals) {
  if (intervals.empty()) return;
  parts_[part].insert(parts_[part].end(), intervals.begin(), intervals.end());
  newest_ns_ = std::max(newest_ns_, intervals.back().end_ns);
  lengths_[part] = intervals.back().length();
}

void Adder::take(std::vector<Interval>& out, bool all) {
  constexpr Nanos kNever = std::numeric_limits<Nanos>::max();
  const Nanos patience = kStallTimeout + 2 * std::ranges::max(lengths_);
  out.clear();
  for (;;) {
    Nanos start = kNever;
    for (const auto& part : parts_) start = std::min(start, part.empty() ? kNever : part.front().start_ns);
    if (start == kNever) return;
    start = std::max(start, until_ns_);
    // A slice reaches to the next edge in any part, so each part's rate is constant within it.
    Interval slice{start, kNever};
    for (const auto& part : parts_) {
      if (part.empty() && !all && newest_ns_ - start <= patience) return;
      if (part.empty()) continue;
      const Interval& next = part.front();
      slice.end_ns = std::min(slice.end_ns, next.start_ns > start ? next.start_ns : std::max(next.end_ns, start + 1));
    }
    for (auto& part : parts_) {
      if (part.empty() || part.front().start_ns > start) {
        slice.trust = Trust::none;  // What the other parts counted is kept, but it is not the whole.
        continue;
      }
      Interval& next = part.front();
      const bool used_up = next.end_ns <= slice.end_ns;
      const double amount = used_up ? next.amount : next.rate() * to_seconds(slice.end_ns - next.start_ns);
      slice.amount = highest_ ? std::max(slice.amount, amount) : slice.amount + amount;
      slice.trust = std::max(slice.trust, next.start_ns < start ? Trust::none : next.trust);
      next = {slice.end_ns, next.end_ns, next.amount - amount, next.trust};
      if (used_up) part.pop_front();
    }
    until_ns_ = slice.end_ns;
    out.push_back(slice);
  }
}

}  // namespace rdmascope::rate

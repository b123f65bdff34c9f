#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

#include "engine/model/counter.h"
#include "engine/rate/interval.h"

namespace rdmascope::rate {

/// Joins counters that are read at different moments: a bond's members, or the functions of a link. Their rates add
/// up, except for time paused, where the highest holds: a bond is as paused as its worst member.
class Adder {
 public:
  Adder(std::size_t parts, Unit unit) : parts_(parts), lengths_(parts), highest_(unit == Unit::seconds) {}

  void add(std::size_t part, std::span<const Interval> intervals);
  /// Replaces `out` with the time that all parts have reached. With `all`, it does not wait for any.
  void take(std::vector<Interval>& out, bool all);

 private:
  std::vector<std::deque<Interval>> parts_;
  std::vector<Nanos> lengths_;  ///< Of each part's latest sample.
  bool highest_;
  Nanos until_ns_ = kBeforeTime;
  Nanos newest_ns_ = kBeforeTime;
};

}  // namespace rdmascope::rate

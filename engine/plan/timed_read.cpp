#include "engine/plan/timed_read.h"

#include <algorithm>

namespace rdmascope::plan {
namespace {

constexpr Nanos kLongestWait = 10 * kMillisecond;

bool in_flight(const TimedRead& read) {
  return read.result.outcome == Outcome::queued || read.result.outcome == Outcome::pending;
}

}  // namespace

void read_side_by_side(std::span<TimedRead> reads) {
  for (const TimedRead& read : reads) std::ranges::fill(read.errors, 0);
  for (;;) {
    for (TimedRead& read : reads) {
      if (!in_flight(read)) continue;
      if (read.result.outcome == Outcome::queued) read.start = monotonic_now();
      read.result = read.driver->read(read.raw, read.errors);
      read.end = monotonic_now();
    }
    const auto waiting = std::ranges::find_if(reads, in_flight);
    if (waiting == reads.end()) return;
    waiting->driver->wait(monotonic_now() + kLongestWait);
  }
}

}  // namespace rdmascope::plan

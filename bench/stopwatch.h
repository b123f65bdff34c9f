#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <atomic>

#include "engine/base/nanos.h"

namespace rdmascope::bench {

/// Whether a time includes that for its stores to reach the cache. A thread does not wait for that by itself.
enum class Stores : std::uint8_t { complete, may_be_pending };

/// Mean nanoseconds for `operation`, when each call needs a `prepare` that must not be timed. The clock is read around
/// every call, and the same is done around nothing and taken off. Samples that an interrupt hit are dropped from both.
template <Stores kStores = Stores::complete, class Prepare, class Operation>
[[nodiscard]] double time_alone(int repeats, Prepare&& prepare, Operation&& operation) {
  constexpr Nanos kInterrupted = 20 * kMicrosecond;
  const auto fenced_now = [] {
    if (kStores == Stores::complete) std::atomic_thread_fence(std::memory_order_seq_cst);
    return monotonic_now();
  };
  Nanos sum = 0;
  int kept = 0;
  for (int i = 0; i < repeats; ++i) {
    prepare();
    const Nanos idle = fenced_now();
    const Nanos start = fenced_now();
    operation();
    benchmark::ClobberMemory();
    const Nanos end = fenced_now();
    if (end - idle > kInterrupted) continue;
    ++kept;
    sum += (end - start) - (start - idle);
  }
  return static_cast<double>(sum) / std::max(kept, 1);
}

}  // namespace rdmascope::bench

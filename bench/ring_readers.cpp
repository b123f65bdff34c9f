// What readers in other processes cost a writer that publishes 64 counters, flat out or each microsecond.
#include <algorithm>
#include <array>
#include <deque>

#include "bench/cores.h"
#include "bench/ring_rig.h"
#include "bench/rounds.h"
#include "bench/stopwatch.h"
#include "engine/base/error.h"
#include "tests/support/child.h"

namespace rdmascope::bench {
namespace {

/// A round is the median of its batches, since some are interrupted.
constexpr std::size_t kBatchesInRound = 21;
constexpr int kFramesInBatch = 1000;

/// Spins for frames until the writer stops. True if each was whole, and it can account for all the others.
bool read_to_the_end(client::Reader& reader) {
  Message copy;
  rdmascope_frame frame;
  std::uint64_t accounted = 0;
  while (rdmascope_wait(reader.get(), RDMASCOPE_FOREVER, RDMASCOPE_SPIN) == 1) {
    while (rdmascope_next(reader.get(), &frame, copy.values.data(), nullptr) == 1) {
      accounted += frame.lost + 1;
      if (copy.values.front() != frame.seq || copy.values.back() != frame.seq) return false;
    }
  }
  return accounted == reader.writer().published;
}

class Audience {
 public:
  /// The readers share one core. With several, the last is stopped throughout.
  Audience(int readers, unsigned cpu) {
    for (int i = 0; i < readers; ++i) {
      client::Reader reader = rig_.attach();
      children_.emplace_back([&] {
        const Pinned pinned(cpu);
        return read_to_the_end(reader);
      });
    }
    if (readers > 1) children_.back().suspend();
  }

  [[nodiscard]] double nanoseconds_to_publish() {
    rig_.read_clock();
    std::array<double, kBatchesInRound> batches{};
    for (double& batch : batches) {
      batch = time_each(kFramesInBatch, [&] {
        message_.values.front() = message_.values.back() = rig_.writer().next_seq();
        rig_.send(message_);
      });
    }
    std::ranges::sort(batches);
    return batches[kBatchesInRound / 2];
  }

  /// From the call until its last instruction has finished. The wait for the next deadline is not counted.
  [[nodiscard]] double nanoseconds_to_publish_paced() {
    rig_.read_clock();
    Nanos deadline = monotonic_now();
    const auto wait = [&] {
      deadline = std::max(deadline + kMicrosecond, monotonic_now());
      message_.values.front() = message_.values.back() = rig_.writer().next_seq();
      while (monotonic_now() < deadline) {
      }
    };
    return time_alone<Stores::may_be_pending>(3 * kFramesInBatch, wait, [&] { rig_.send(message_); });
  }

  void dismiss() {
    rig_.writer().mark_stopped();
    for (Child& child : children_) {
      child.resume();
      if (child.wait() != 0) throw Error("a reader got a torn frame, or miscounted what it lost");
    }
  }

 private:
  RingRig rig_;
  Message message_{};
  std::deque<Child> children_;
};

void ring_readers(benchmark::State& state, int readers, double (Audience::*measure)(), const char* key) try {
  const std::optional<CorePair> cores = two_cores();
  if (!cores) throw Error("it needs two CPUs");
  const Pinned pinned(cores->writer);
  Audience some(readers, cores->reader);
  Audience none(0, cores->reader);
  compare(state, [&] { return (some.*measure)(); }, {{key, [&] { return (none.*measure)(); }}});
  some.dismiss();
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
}
BENCHMARK_CAPTURE(ring_readers, one, 1, &Audience::nanoseconds_to_publish, "publish_1_reader_vs_none")
    ->Iterations(rounds(200));
BENCHMARK_CAPTURE(ring_readers, eight, 8, &Audience::nanoseconds_to_publish, "publish_8_readers_vs_none")
    ->Iterations(rounds(200));
BENCHMARK_CAPTURE(ring_readers, paced, 8, &Audience::nanoseconds_to_publish_paced, "paced_publish_8_readers_vs_none")
    ->Iterations(rounds(200));

}  // namespace
}  // namespace rdmascope::bench

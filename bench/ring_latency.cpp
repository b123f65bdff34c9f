// The time from publishing 64 counters to a reader on another core holding a checked copy.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <thread>
#include <utility>

#include "bench/cores.h"
#include "bench/iceoryx_peer.h"
#include "bench/ring_rig.h"
#include "bench/rounds.h"
#include "bench/rte_ring_peers.h"
#include "engine/base/error.h"

namespace rdmascope::bench {
namespace {

constexpr std::size_t kSamplesInRound = 1000;
/// On a loaded machine a round has fewer samples, instead of taking longer.
constexpr Nanos kLongestRound = 50 * kMillisecond;
/// Between frames, so that each finds its reader already waiting.
constexpr Nanos kGap = 2 * kMicrosecond;
constexpr std::size_t kApart = 128;

class Ours {
 public:
  void send(const Message& message) { rig_.send(message); }
  [[nodiscard]] bool receive(Message& copy) {
    rdmascope_frame frame;
    if (rdmascope_next(reader_.get(), &frame, copy.values.data(), flags_.data()) != 1) return false;
    copy.number = frame.time_ns;
    return true;
  }

 private:
  RingRig rig_;
  alignas(kApart) client::Reader reader_ = rig_.attach();
  std::array<std::uint8_t, Message::kCounters> flags_{};
};

/// The floor: one word, and no payload.
class CacheLine {
 public:
  void send(const Message& message) { line_.store(message.number, std::memory_order_release); }
  [[nodiscard]] bool receive(Message& copy) {
    const std::uint64_t number = line_.load(std::memory_order_acquire);
    copy.number = number;
    return std::exchange(seen_, number) != number;
  }

 private:
  alignas(kApart) std::atomic<std::uint64_t> line_ = 0;
  alignas(kApart) std::uint64_t seen_ = 0;
};

double median(std::vector<Nanos>& times) {
  std::nth_element(times.begin(), times.begin() + times.size() / 2, times.end());
  return static_cast<double>(times[times.size() / 2]);
}

/// What reading the clock adds to each sample.
double clock_cost() {
  return time_each(200, [] { benchmark::DoNotOptimize(monotonic_now()); });
}

/// Sends frames one at a time, and returns their median delay.
template <class Channel>
double one_round(Channel& channel, CorePair cores) {
  struct alignas(kApart) Flag : std::atomic<std::uint64_t> {};
  Flag asked{};  // The number of the frame that the reader is waiting for.
  Flag over{};
  std::vector<Nanos> sent;
  std::vector<Nanos> delays;
  sent.reserve(kSamplesInRound);
  bool sound = true;
  static std::uint64_t next_number = 1;
  const std::uint64_t first = next_number;

  std::jthread reader([&] {
    const Pinned pinned(cores.reader);
    std::vector<Nanos> received;
    received.reserve(kSamplesInRound);
    alignas(kApart) Message copy{};
    for (std::uint64_t number = first; over.load(std::memory_order_relaxed) == 0; ++number) {
      asked.store(number, std::memory_order_relaxed);
      bool arrived = false;
      while (!(arrived = channel.receive(copy)) && over.load(std::memory_order_relaxed) == 0) {
      }
      if (!arrived) break;
      benchmark::DoNotOptimize(copy);
      received.push_back(monotonic_now());
      if constexpr (requires { channel.settle(); }) channel.settle();
      if (std::is_same_v<Channel, CacheLine> ? copy.number != number : !copy.is(number)) sound = false;
    }
    delays = std::move(received);
  });

  const Pinned pinned(cores.writer);
  const auto reader_asks_for = [&](std::uint64_t number) {
    const Nanos deadline = monotonic_now() + 60 * kSecond;
    while (asked.load(std::memory_order_relaxed) != number && monotonic_now() < deadline) {
    }
    return asked.load(std::memory_order_relaxed) == number;
  };
  alignas(kApart) Message message{};
  Nanos end = 0;
  while (reader_asks_for(next_number) && sent.size() < kSamplesInRound && (sent.empty() || sent.back() < end)) {
    message.fill(next_number++);
    if constexpr (requires { channel.prepare(); }) channel.prepare();
    const Nanos due = monotonic_now() + kGap;
    if (sent.empty()) end = due + kLongestRound;
    Nanos now = 0;
    while ((now = monotonic_now()) < due) {
    }
    channel.send(message);
    sent.push_back(now);
  }
  over.store(1);
  reader.join();

  if (!sound || sent.empty() || delays.size() != sent.size()) throw Error("a contender lost or changed a frame");
  for (std::size_t i = 0; i < sent.size(); ++i) delays[i] -= sent[i];
  return std::max(median(delays) - clock_cost(), 1.0);
}

void ring_latency(benchmark::State& state) try {
  const std::optional<CorePair> cores = two_cores();
  if (!cores) throw Error("it needs two CPUs");
  alignas(kApart) IceoryxPeer iceoryx;
  Ours ours;
  alignas(kApart) RteWhole whole;
  alignas(kApart) RteBulk bulk;
  alignas(kApart) RteZeroCopy zero_copy;
  alignas(kApart) RtePointers pointers;
  CacheLine line;
  const auto contender = [&](auto& channel) { return [&] { return one_round(channel, *cores); }; };
  compare(state, contender(ours),
          {{"latency_vs_rte_ring", contender(whole)},
           {"latency_vs_rte_ring_bulk", contender(bulk)},
           {"latency_vs_rte_ring_zero_copy", contender(zero_copy)},
           {"latency_vs_rte_ring_mempool", contender(pointers)},
           {"latency_vs_iceoryx", contender(iceoryx)},
           {"latency_vs_cache_line", contender(line)}});
  // Our ratio is highest against the quickest way of using it.
  std::string best = "latency_vs_rte_ring";
  for (const char* way : {"_bulk", "_zero_copy", "_mempool"}) {
    const std::string key = std::string("latency_vs_rte_ring") + way;
    if (state.counters[key] > state.counters[best]) best = key;
  }
  for (const std::string part : {"", ".q1", ".q3", ".ours", ".baseline"})
    state.counters["latency_vs_best_rte_ring" + part] = state.counters[best + part];
} catch (const std::exception& error) {
  state.SkipWithError(error.what());
}
BENCHMARK(ring_latency)->Iterations(rounds(150));

}  // namespace
}  // namespace rdmascope::bench

// The extender on 512 mixed counters, and the PMA view of a port, beside memcpy and plain scalar loops.
#include <algorithm>
#include <cstring>
#include <random>

#include "bench/rounds.h"
#include "bench/stopwatch.h"
#include "engine/model/pma.h"
#include "engine/simd/extender.h"
#include "engine/simd/pma_view.h"

namespace rdmascope::bench {
namespace {

constexpr std::size_t kCounters = 512;
constexpr std::uint64_t kRate = 400'000'000'000;
constexpr Nanos kPeriod = 10 * kMicrosecond;
constexpr int kFrames = 2000;

struct Kind {
  std::size_t count;
  std::uint8_t bits;
  Behaviour behaviour = Behaviour::wraps;

  [[nodiscard]] std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - bits); }
};

/// In uneven numbers, so that most runs start in the middle of a vector.
constexpr Kind kKinds[] = {{61, 24},
                           {99, 32},
                           {70, 40},
                           {133, 48},
                           {30, 56},
                           {55, 64},
                           {37, 32, Behaviour::saturates},
                           {27, 32, Behaviour::clears_on_read}};

std::vector<Counter> mixed_counters() {
  std::vector<Counter> counters;
  for (const auto& [count, bits, behaviour] : kKinds) {
    counters.insert(counters.end(), count, {.unit = Unit::packets, .bits = bits, .behaviour = behaviour});
  }
  return counters;
}

/// Registers that each count at a rate of their own, up to line rate. They start near the top, so all but the widest
/// wrap or saturate during a run, and the 24-bit ones keep doing so. They take no room in the cache, like a NIC's.
class Registers {
 public:
  void read(std::uint64_t* raw) {
    ++frame_;
    std::uint64_t lane = 0;
    for (const Kind& kind : kKinds) {
      for (std::size_t i = 0; i < kind.count; ++i, ++lane) {
        const std::uint64_t step = lane * 2654435761 % 5900;
        const std::uint64_t count = (kind.bits == 64 ? 0 : kind.mask() - lane * 32749) + frame_ * step;
        raw[lane] = kind.behaviour == Behaviour::wraps       ? count & kind.mask()
                    : kind.behaviour == Behaviour::saturates ? std::min(count, kind.mask())
                                                             : step;
      }
    }
  }

 private:
  std::uint64_t frame_ = 0;
};

/// The same work a counter at a time, from a table, as one would write it without vectors.
class ScalarExtender {
 public:
  explicit ScalarExtender(const std::vector<Counter>& counters) {
    for (const Counter& counter : counters) {
      const auto limit = static_cast<std::uint64_t>(4 * max_per_second(counter, kRate) * to_seconds(kPeriod));
      rows_.push_back({counter.mask(), limit, counter.behaviour});
    }
  }

  [[gnu::noinline, gnu::optimize("no-tree-vectorize")]] void extend() {
    const Row* const rows = rows_.data();
    for (std::size_t i = 0; i < kCounters; ++i) {
      const auto [mask, limit, behaviour] = rows[i];
      const std::uint64_t reading = raw[i];
      const std::uint64_t increase = behaviour == Behaviour::clears_on_read ? reading : (reading - previous[i]) & mask;
      totals[i] += increase;
      previous[i] = reading;
      flags[i] =
          (increase > limit ? kUncertain : 0) | (behaviour != Behaviour::wraps && reading == mask ? kSaturated : 0);
    }
  }

  std::uint64_t raw[kCounters]{};
  std::uint64_t previous[kCounters]{};
  std::uint64_t totals[kCounters]{};
  Flags flags[kCounters]{};

 private:
  struct Row {
    std::uint64_t mask;
    std::uint64_t limit;
    Behaviour behaviour;
  };
  std::vector<Row> rows_;
};

// Each contender is timed alone on a frame that was just written, as a driver leaves it.
void extend(benchmark::State& state) {
  const std::vector<Counter> counters = mixed_counters();
  simd::Extender extender(counters, kRate);
  ScalarExtender scalar(counters);
  simd::LaneArray<std::uint64_t> from(kCounters);
  simd::LaneArray<std::uint64_t> to(kCounters);
  Registers for_ours;
  Registers for_scalar;
  Registers for_memcpy;
  Nanos now = 0;
  const auto ours = [&] {
    return time_alone(
        kFrames, [&] { for_ours.read(extender.raw().data()); },
        [&] {
          now += kPeriod;
          extender.extend(now, now);
        });
  };
  const auto plain = [&] {
    return time_alone(
        kFrames, [&] { for_scalar.read(scalar.raw); }, [&] { scalar.extend(); });
  };
  const auto copy = [&] {
    std::size_t bytes = kCounters * sizeof(std::uint64_t);
    benchmark::DoNotOptimize(bytes);  // The C library's memcpy, not the compiler's.
    return time_alone(
        kFrames, [&] { for_memcpy.read(from.data()); }, [&] { std::memcpy(to.data(), from.data(), bytes); });
  };
  compare(state, ours, {{"extend_vs_memcpy", copy}, {"extend_vs_scalar", plain}});
  if (!std::ranges::equal(extender.totals(), scalar.totals) || !std::ranges::equal(extender.flags(), scalar.flags)) {
    state.SkipWithError("the extender and the scalar loop disagree");
  }
}
BENCHMARK(extend)->Iterations(rounds(301));

/// The same view a field at a time, from a table, as one would write it without vectors.
struct ScalarViewer {
  struct Row {
    std::uint32_t counter;
    std::uint32_t shift;
    std::uint64_t maximum;
  };
  std::array<Row, PmaView::kFields> rows{};
  PmaView view;

  [[gnu::noinline, gnu::optimize("no-tree-vectorize")]] void make(const std::uint64_t* totals,
                                                                  const std::uint64_t* origins, const Flags* flags) {
    std::uint32_t known = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto [counter, shift, maximum] = rows[i];
      const std::uint64_t value = (totals[counter] - origins[counter]) >> shift;
      const bool read = (flags[counter] & kMissing) == 0;
      view.values[i] = read ? static_cast<std::uint32_t>(value < maximum ? value : maximum) : 0;
      known |= std::uint32_t{read} << i;
    }
    view.known = known;
  }
};

/// A port's 18 fields and its 4 counters of unicast and multicast packets, by name and then by width, as the engine
/// orders sysfs's counters/.
std::vector<Counter> port_counters() {
  std::vector<Counter> counters;
  for (const PmaField& field : kPmaFields)
    counters.push_back({.name = std::string(field.counter), .bits = field.bits, .behaviour = Behaviour::saturates});
  for (const char* name : {"multicast_rcv", "multicast_xmit", "unicast_rcv", "unicast_xmit"})
    counters.push_back({.name = name, .bits = 32, .behaviour = Behaviour::saturates});
  std::ranges::sort(counters, {}, &Counter::name);
  simd::order_for_speed(counters);
  return counters;
}

void pma_view(benchmark::State& state) {
  const std::vector<Counter> counters = port_counters();
  simd::LaneArray<std::uint64_t> totals(counters.size());
  simd::LaneArray<std::uint64_t> origins(counters.size());
  simd::LaneArray<Flags> flags(counters.size());
  std::mt19937_64 random(1);
  for (std::size_t i = 0; i < counters.size(); ++i) {
    totals[i] = random() >> (24 + random() % 40);
    origins[i] = totals[i] / 2;
  }
  simd::PmaViewer viewer(counters);
  ScalarViewer scalar;
  std::ranges::transform(kPmaFields, scalar.rows.begin(), [&](const PmaField& field) {
    const auto counter = std::ranges::find(counters, field.counter, &Counter::name) - counters.begin();
    return ScalarViewer::Row{static_cast<std::uint32_t>(counter), 0, UINT32_MAX >> (32 - field.bits)};
  });

  const PmaView* view = nullptr;
  const auto ours = [&] { view = &viewer.view_next(totals.data(), origins.data(), flags.data(), 0); };
  const auto plain = [&] { scalar.make(totals.data(), origins.data(), flags.data()); };
  compare(state, [&] { return time_each(10 * kFrames, ours); },
          {{"pma_view_vs_scalar", [&] { return time_each(10 * kFrames, plain); }}});
  if (view->values != scalar.view.values || view->known != scalar.view.known)
    state.SkipWithError("the two PMA views differ");
}
BENCHMARK(pma_view)->Iterations(rounds(301));

}  // namespace
}  // namespace rdmascope::bench

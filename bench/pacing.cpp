// How well a poller keeps its deadlines, with a reader on another core, beside a spin loop that does nothing else.
#include <algorithm>
#include <atomic>
#include <thread>

#include "bench/cores.h"
#include "bench/rounds.h"
#include "bench/x722.h"
#include "engine/poll/poller.h"
#include "engine/ring/client/rdmascope.h"

namespace rdmascope::bench {
namespace {

constexpr Nanos kRound = 20 * kMillisecond;
constexpr double kPointsAllowed = 2;

/// When each read of a round began, and how many deadlines were skipped before it.
struct Timeline {
  std::vector<std::pair<Nanos, std::uint64_t>> reads;
  std::uint64_t met = 0;
  std::uint64_t missed = 0;

  [[nodiscard]] double percent_met() const {
    return 100.0 * static_cast<double>(met) / static_cast<double>(met + missed);
  }

  /// Each read against the first deadline that was open, so a skipped deadline makes a read later, not earlier.
  void add_lateness(Nanos period, std::vector<double>& lateness) const {
    Nanos deadline = reads.front().first;
    for (const auto& [time, skipped] : reads) {
      lateness.push_back(static_cast<double>(time - deadline));
      deadline += static_cast<Nanos>(skipped + 1) * period;
    }
  }
};

class Rig {
 public:
  /// The shipped poller and stream, and a reader that copies every frame through the C library.
  Timeline ours(std::size_t counters, Nanos period) {
    nic_.clock->calibrate();
    const std::shared_ptr<poll::Stream> stream = nic_.stream(counters, period);
    rdmascope_reader* reader = nullptr;
    if (rdmascope_open(nic_.directory->path().c_str(), stream->schema().name.c_str(), RDMASCOPE_FROM_OLDEST, &reader) <
        0) {
      throw Error(rdmascope_error());
    }
    Timeline timeline = empty(period);
    poll::Poller poller(nic_.clock, poll::Poller::Kind::lcore);
    poller.add({&stream, 1});
    std::thread lcore([&] {
      const Pinned pinned(cores_.writer);
      poller.run();
    });
    constexpr std::size_t kBurst = 64;
    std::vector<rdmascope_frame> frames(kBurst);
    std::vector<std::uint64_t> values(kBurst * counters);
    std::vector<std::uint8_t> flags(kBurst * counters);
    while (timeline.reads.empty() || timeline.reads.back().first < timeline.reads.front().first + kRound) {
      rdmascope_wait(reader, kSecond, RDMASCOPE_SPIN);
      const int count = rdmascope_burst(reader, frames.data(), values.data(), flags.data(), kBurst);
      for (int i = 0; i < count; ++i) timeline.reads.emplace_back(frames[i].time_ns, frames[i].missed + frames[i].lost);
    }
    poller.stop();
    lcore.join();
    rdmascope_close(reader);
    if (values[counters - 1] != nic_.registers.back().offset) throw Error("the reader did not get the registers");
    const ring::WriterStatus status = stream->writer().status();
    timeline.met = status.published;
    timeline.missed = status.missed_deadlines;
    return timeline;
  }

  /// The same clock and pacer, and nothing to read. The other core spins too.
  Timeline empty_loop(Nanos period) {
    Timeline timeline = empty(period);
    std::atomic<bool> done{false};
    std::thread spinner([&] {
      const Pinned pinned(cores_.writer);
      const poll::LocalClock clock(*nic_.clock);
      poll::Pacer pacer(period);
      for (Nanos now = clock.now(), end = now + kRound; now < end; now = clock.now()) {
        if (now < pacer.due()) continue;
        timeline.missed += timeline.reads.emplace_back(now, pacer.begin(now)).second;
      }
      done = true;
    });
    while (!done) {
    }
    spinner.join();
    timeline.met = timeline.reads.size();
    return timeline;
  }

  /// The median share of its deadlines that ours meets, in percent, if it sustains the period.
  std::optional<double> sustains(std::size_t counters, Nanos period, int count) {
    std::vector<double> met;
    std::vector<double> points;
    for (int i = 0; i < count; ++i) {
      const double bare = empty_loop(period).percent_met();
      points.push_back(bare - met.emplace_back(ours(counters, period).percent_met()));
    }
    return quantile(points, 0.5) <= kPointsAllowed ? std::optional(quantile(met, 0.5)) : std::nullopt;
  }

 private:
  /// With its pages present, so that no round takes page faults.
  static Timeline empty(Nanos period) {
    Timeline timeline{.reads = decltype(Timeline::reads)(static_cast<std::size_t>(2 * kRound / period))};
    timeline.reads.clear();
    return timeline;
  }

  const CorePair cores_ = two_cores().value();
  const Pinned reader_{cores_.reader};
  X722 nic_;
};

void one_microsecond(benchmark::State& state) {
  Rig rig;
  std::vector<double> ours;
  std::vector<double> points;
  while (state.KeepRunning()) {
    const double bare = rig.empty_loop(kMicrosecond).percent_met();
    ours.push_back(rig.ours(X722::kRegisters, kMicrosecond).percent_met());
    points.push_back(bare - ours.back());
  }
  report(state, "deadlines_1us_percent_met", ours);
  report(state, "deadlines_1us_points_below_spin", points);
}
BENCHMARK(one_microsecond)->Iterations(rounds(31));

/// Goes down through the periods until one is not sustained.
void shortest_period(benchmark::State& state) {
  Rig rig;
  const auto counters = static_cast<std::size_t>(state.range());
  const std::string key = "shortest_period_" + std::to_string(counters);
  // If it sustains none, as on a busy machine, there is no figure.
  while (state.KeepRunning()) {
    for (const Nanos period : {1000, 500, 400, 300, 250, 200, 150, 100}) {
      const std::optional<double> met = rig.sustains(counters, period, rounds(11));
      if (!met) break;
      state.counters[key + "_ns"] = static_cast<double>(period);
      state.counters[key + "_percent_met"] = *met;
    }
  }
}
BENCHMARK(shortest_period)->Arg(4)->Arg(X722::kRegisters)->Iterations(1);

void lateness(benchmark::State& state) {
  constexpr Nanos kPeriod = 10 * kMicrosecond;
  Rig rig;
  std::vector<double> ours;
  std::vector<double> bare;
  while (state.KeepRunning()) {
    rig.ours(X722::kRegisters, kPeriod).add_lateness(kPeriod, ours);
    rig.empty_loop(kPeriod).add_lateness(kPeriod, bare);
  }
  for (const auto& [name, fraction] : {std::pair{"p50", 0.5}, {"p99", 0.99}, {"p999", 0.999}}) {
    const std::string key = std::string("lateness_10us_") + name + "_ns";
    state.counters[key] = quantile(ours, fraction);
    state.counters[key + ".baseline"] = quantile(bare, fraction);
  }
}
BENCHMARK(lateness)->Iterations(rounds(31));

}  // namespace
}  // namespace rdmascope::bench

#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

/// Figures are ratios between contenders that take turns in short rounds, since a core's speed changes by the second.
namespace rdmascope::bench {

/// Does one round, of a few milliseconds, and returns its figure: nanoseconds for one operation, as a rule.
using Contender = std::function<double()>;

struct Ratio {
  std::string key;  ///< Its name in the report, such as "extend_vs_memcpy".
  Contender baseline;
};

/// Runs `ours` and each baseline once an iteration. Reports the median and quartiles of ours over each baseline as
/// KEY, KEY.q1 and KEY.q3, and the medians of the two figures as KEY.ours and KEY.baseline.
void compare(benchmark::State& state, const Contender& ours, const std::vector<Ratio>& ratios);

/// Reports the median and quartiles of `samples` as KEY, KEY.q1 and KEY.q3.
void report(benchmark::State& state, const std::string& key, const std::vector<double>& samples);

[[nodiscard]] double quantile(std::vector<double> samples, double fraction);

/// `full`, or a couple if the benchmarks are only being checked (RDMASCOPE_BENCH_BRIEF is set).
[[nodiscard]] int rounds(int full);

/// Nanoseconds for each of `repeats` calls.
template <class Operation>
[[nodiscard]] double time_each(int repeats, Operation&& operation) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) {
    operation();
    benchmark::ClobberMemory();
  }
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / repeats;
}

}  // namespace rdmascope::bench

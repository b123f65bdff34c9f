#include "bench/rounds.h"

#include <algorithm>
#include <cstdlib>

namespace rdmascope::bench {

double quantile(std::vector<double> samples, double fraction) {
  std::sort(samples.begin(), samples.end());
  return samples.at(static_cast<std::size_t>(fraction * static_cast<double>(samples.size())));
}

int rounds(int full) { return std::getenv("RDMASCOPE_BENCH_BRIEF") != nullptr ? std::min(full, 2) : full; }

void report(benchmark::State& state, const std::string& key, const std::vector<double>& samples) {
  state.counters[key] = quantile(samples, 0.5);
  state.counters[key + ".q1"] = quantile(samples, 0.25);
  state.counters[key + ".q3"] = quantile(samples, 0.75);
}

void compare(benchmark::State& state, const Contender& ours, const std::vector<Ratio>& ratios) {
  std::vector<double> our_figures;
  std::vector<std::vector<double>> baseline_figures(ratios.size());
  while (state.KeepRunning()) {
    // Going first is worth something, so that alternates.
    const bool ours_first = our_figures.size() % 2 == 0;
    if (ours_first) our_figures.push_back(ours());
    for (std::size_t i = 0; i < ratios.size(); ++i) baseline_figures[i].push_back(ratios[i].baseline());
    if (!ours_first) our_figures.push_back(ours());
  }
  if (our_figures.empty()) return;
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    std::vector<double> quotients = our_figures;
    for (std::size_t round = 0; round < quotients.size(); ++round) quotients[round] /= baseline_figures[i][round];
    report(state, ratios[i].key, quotients);
    state.counters[ratios[i].key + ".ours"] = quantile(our_figures, 0.5);
    state.counters[ratios[i].key + ".baseline"] = quantile(baseline_figures[i], 0.5);
  }
}

}  // namespace rdmascope::bench

#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "apps/explain/explain.h"
#include "engine/analysis/analyzer.h"
#include "engine/base/text.h"
#include "engine/sim/play.h"

namespace rdmascope::analysis {

/// How the analysis of simulated runs compares with the model's own truth.
struct Score {
  int runs = 0;
  int episodes = 0;
  int found = 0;
  int right_cause = 0;
  int right_edges = 0;  ///< Both, within two samples.
  int spurious = 0;     ///< Reported, and matched to no true episode: a second piece of one counts too.
  int in_healthy_runs = 0;
  std::vector<std::string> mistakes;

  void add(const sim::Settings& settings) {
    Analyzer analyzer;
    const std::vector<sim::TrueEpisode> truth = sim::play(settings, analyzer);
    const Report report = analyzer.finish();
    std::vector<Episode> reported = report.episodes;
    const auto port_of = [&](const Episode& episode) -> const PortInfo& { return report.ports[episode.port_id].info; };
    const auto words = [&](const Episode& episode) {
      return join(explain::describe(episode, port_of(episode)).evidence, " ");
    };
    const auto note = [&](const std::string& host, Nanos start, const std::string& what) {
      mistakes.push_back(settings.scenario + " seed " + std::to_string(settings.seed) + " period " +
                         std::to_string(settings.period_ns / kMicrosecond) + " us, " + host + " at " +
                         std::to_string((start - settings.start_ns) / kMicrosecond) + " us: " + what);
    };
    ++runs;
    if (settings.scenario == "healthy") in_healthy_runs += static_cast<int>(reported.size());
    for (const sim::TrueEpisode& expected : truth) {
      ++episodes;
      const std::string cause(to_string(expected.cause));
      const auto overlap = [&](const Episode& episode) -> Nanos {
        if (port_of(episode).host != expected.host || port_of(episode).device != expected.device) return -1;
        return std::min(episode.end_ns, expected.end_ns) - std::max(episode.start_ns, expected.start_ns);
      };
      const auto match = std::ranges::max_element(reported, {}, overlap);
      if (match == reported.end() || overlap(*match) < 0) {
        note(expected.host, expected.start_ns,
             "missed " + cause + " of " + std::to_string((expected.end_ns - expected.start_ns) / kMicrosecond) + " us");
        continue;
      }
      ++found;
      const Nanos early = expected.start_ns - match->start_ns;
      const Nanos late = match->end_ns - expected.end_ns;
      const bool edges = std::max(std::abs(early), std::abs(late)) <= 2 * settings.period_ns;
      right_edges += edges ? 1 : 0;
      right_cause += to_string(match->cause) == cause ? 1 : 0;
      if (!edges || to_string(match->cause) != cause) {
        note(expected.host, expected.start_ns,
             cause + " taken for " + std::string(to_string(match->cause)) + ", from " +
                 std::to_string(early / kMicrosecond) + " us early to " + std::to_string(late / kMicrosecond) +
                 " us late. " + words(*match));
      }
      reported.erase(match);
    }
    spurious += static_cast<int>(reported.size());
    for (const Episode& extra : reported) {
      note(port_of(extra).host, extra.start_ns,
           "spurious " + std::string(to_string(extra.cause)) + ". " + words(extra));
    }
  }

  [[nodiscard]] std::string summary() const {
    return std::to_string(runs) + " runs, " + std::to_string(episodes) + " episodes: " + std::to_string(found) +
           " found, " + std::to_string(right_cause) + " causes right, " + std::to_string(right_edges) +
           " with both edges within two samples, " + std::to_string(spurious) + " spurious, " +
           std::to_string(in_healthy_runs) + " in healthy runs";
  }
};

}  // namespace rdmascope::analysis

#include <gtest/gtest.h>

#include <cstdio>

#include "engine/base/text.h"
#include "tests/unit/analysis/score.h"

namespace rdmascope::analysis {
namespace {

/// Thresholds are tuned on seeds below 100,000, and never on these.
constexpr std::uint64_t kFirstSeed = 900'000;
constexpr std::uint64_t kRunsOfEachScenario = 30;

TEST(Accuracy, FindsAndExplainsSimulatedEpisodesAndNoneInHealthyRuns) {
  Score score;
  std::uint64_t seed = kFirstSeed;
  for (const sim::Scenario& scenario : sim::scenarios()) {
    for (std::uint64_t run = 0; run < kRunsOfEachScenario; ++run)
      score.add(sim::varied_settings(scenario.name, seed++));
  }
  std::puts(score.summary().c_str());
  SCOPED_TRACE(join(score.mistakes, "\n"));
  ASSERT_GE(score.runs, 200);
  ASSERT_GT(score.episodes, score.runs);
  EXPECT_GE(score.found, 0.95 * score.episodes);
  EXPECT_GE(score.right_cause, 0.95 * score.episodes);
  EXPECT_GE(score.right_edges, 0.95 * score.episodes);
  EXPECT_LE(score.spurious, 0.01 * score.episodes);
  EXPECT_EQ(score.in_healthy_runs, 0);
}

}  // namespace
}  // namespace rdmascope::analysis

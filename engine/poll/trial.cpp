#include "engine/poll/trial.h"

#include <algorithm>

#include "engine/plan/timed_read.h"

namespace rdmascope::poll {
namespace {

constexpr int kRounds = 5;
constexpr Nanos kTimeForRounds = 50 * kMillisecond;

struct Attempt {
  Trial* trial;
  std::vector<std::uint64_t> raw;
  std::vector<std::uint8_t> errors;
  std::vector<Nanos> costs;

  void take(const plan::TimedRead& read) {
    trial->reset |= read.result.reset;
    if (read.failed()) {
      trial->failure = trial->driver->explain(read.result);
      return;
    }
    costs.push_back(read.end - read.start);
    for (std::size_t i = 0; i < raw.size(); ++i) {
      if (trial->counters[i].behaviour == Behaviour::clears_on_read && errors[i] == 0) trial->drained[i] += raw[i];
    }
  }
};

void run_round(std::vector<Attempt>& attempts) {
  std::vector<Attempt*> working;
  std::vector<plan::TimedRead> reads;
  for (Attempt& attempt : attempts) {
    if (!attempt.trial->failure.empty()) continue;
    working.push_back(&attempt);
    reads.push_back({attempt.trial->driver.get(), attempt.raw, attempt.errors});
  }
  plan::read_side_by_side(reads);
  for (std::size_t i = 0; i < reads.size(); ++i) working[i]->take(reads[i]);
}

}  // namespace

Trial open_for_trial(const decltype(Offer::open)& open, std::vector<Counter> counters) {
  Trial trial{.counters = std::move(counters)};
  trial.drained.resize(trial.counters.size());
  try {
    trial.driver = open(trial.counters);
  } catch (const std::exception& error) {
    trial.failure = error.what();
  }
  return trial;
}

void try_out(std::span<Trial> trials) {
  std::vector<Attempt> attempts;
  for (Trial& trial : trials) {
    if (!trial.driver) continue;
    const std::size_t count = trial.counters.size();
    attempts.push_back({&trial, std::vector<std::uint64_t>(count), std::vector<std::uint8_t>(count)});
  }
  const Nanos deadline = monotonic_now() + kTimeForRounds;
  // Two at least, since the first finds every cache cold.
  for (int round = 0; round < kRounds && (round < 2 || monotonic_now() < deadline); ++round) run_round(attempts);
  for (Attempt& attempt : attempts) {
    std::ranges::sort(attempt.costs);
    if (!attempt.costs.empty()) attempt.trial->cost_ns = attempt.costs[(attempt.costs.size() - 1) / 2];
  }
}

}  // namespace rdmascope::poll

#include "engine/poll/trial.h"

#include <algorithm>

namespace rdmascope::poll {
namespace {

constexpr int kRounds = 5;
constexpr Nanos kTimeForRounds = 50 * kMillisecond;

struct Attempt {
  Trial* trial;
  std::vector<std::uint64_t> raw;
  std::vector<std::uint8_t> errors;
  std::vector<Nanos> costs;
  Nanos start = 0;
  Outcome outcome = Outcome::queued;

  [[nodiscard]] bool in_flight() const { return outcome == Outcome::queued || outcome == Outcome::pending; }

  void step() {
    if (outcome == Outcome::queued) start = monotonic_now();
    const ReadResult result = trial->driver->read(raw, errors);
    outcome = result.outcome;
    if (in_flight()) return;
    const Nanos cost = monotonic_now() - start;
    trial->reset |= result.reset;
    if (outcome == Outcome::failed || outcome == Outcome::gone) {
      trial->failure = trial->driver->explain(result);
      return;
    }
    costs.push_back(cost);
    for (std::size_t i = 0; i < raw.size(); ++i) {
      if (trial->counters[i].behaviour == Behaviour::clears_on_read && errors[i] == 0) trial->drained[i] += raw[i];
    }
  }
};

void run_round(std::vector<Attempt>& attempts) {
  for (Attempt& attempt : attempts) {
    if (!attempt.trial->failure.empty()) continue;
    attempt.outcome = Outcome::queued;
    std::ranges::fill(attempt.errors, 0);
  }
  for (;;) {
    for (Attempt& attempt : attempts) {
      if (attempt.in_flight()) attempt.step();
    }
    const auto waiting = std::ranges::find_if(attempts, &Attempt::in_flight);
    if (waiting == attempts.end()) return;
    waiting->trial->driver->wait(monotonic_now() + 10 * kMillisecond);
  }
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

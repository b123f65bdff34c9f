#include "engine/poll/auditions.h"

#include <algorithm>

namespace rdmascope::poll {

void Auditions::hold(const std::vector<plan::StreamPlan>& plans) {
  collect();
  std::map<std::string, std::vector<plan::StreamPlan>> by_source;
  for (const plan::StreamPlan& plan : plans) {
    if (find(plan) == nullptr && !pending_.contains(plan.schema.source)) by_source[plan.schema.source].push_back(plan);
  }
  for (const auto& [source, own] : by_source) {
    Errand<Trials> errand("trial", [own = own] {
      std::vector<Trial> trials;
      for (const plan::StreamPlan& plan : own) trials.push_back(open_for_trial(plan.open, plan.schema.counters));
      try_out(trials);
      Trials named;
      for (std::size_t i = 0; i < own.size(); ++i) {
        named.push_back({own[i].schema.name, own[i].offer_key, std::move(trials[i])});
      }
      return named;
    });
    Pending& pending = pending_.emplace(source, Pending{std::move(errand)}).first->second;
    for (const plan::StreamPlan& plan : own) pending.offer_keys.push_back(plan.offer_key);
  }
  const Nanos deadline = monotonic_now() + patience_;
  for (const auto& [source, own] : by_source) (void)pending_.at(source).errand.wait_until(deadline, cancelled_);
  collect();
}

void Auditions::collect() {
  for (auto pending = pending_.begin(); pending != pending_.end();) {
    if (!pending->second.errand.done()) {
      ++pending;
      continue;
    }
    std::ranges::move(pending_.extract(pending++).mapped().errand.take(), std::back_inserter(trials_));
  }
}

Trial* Auditions::find(const plan::StreamPlan& plan) {
  for (auto& [name, offer_key, trial] : trials_) {
    if (name == plan.schema.name && trial.counters == plan.schema.counters) return &trial;
  }
  return nullptr;
}

void Auditions::abandon() {
  pending_.clear();
  trials_.clear();
}

bool Auditions::awaits(const std::string& offer_key) const {
  return std::ranges::any_of(
      pending_, [&](const auto& pending) { return std::ranges::count(pending.second.offer_keys, offer_key) != 0; });
}

bool Auditions::has_late_answer() const {
  return std::ranges::any_of(pending_, [](const auto& pending) { return pending.second.errand.done(); });
}

}  // namespace rdmascope::poll

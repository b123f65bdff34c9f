#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/base/thread.h"
#include "engine/plan/streams.h"
#include "engine/poll/trial.h"

namespace rdmascope::poll {

/// Opens and tries the drivers of one device's planned streams. Each source does that on a thread of its own, since any
/// may block. Trials are kept until they are taken or dropped.
class Auditions {
 public:
  struct Held {
    std::string stream;
    std::string offer_key;
    Trial trial;
  };

  Auditions(Nanos patience, std::function<bool()> cancelled) : patience_(patience), cancelled_(std::move(cancelled)) {}

  /// Tries those of `plans` that have no trial yet. One whose source does not answer in time is left without.
  void hold(const std::vector<plan::StreamPlan>& plans);

  [[nodiscard]] Trial* find(const plan::StreamPlan& plan);

  /// Those that are left over. Their drivers close with the result.
  [[nodiscard]] std::vector<Held> take_trials() { return std::exchange(trials_, {}); }
  /// Drops them, and gives up on those still under way: they were for a device that has gone.
  void abandon();

  [[nodiscard]] bool awaits_answer() const { return !pending_.empty(); }
  [[nodiscard]] bool awaits(const std::string& offer_key) const;
  [[nodiscard]] bool has_late_answer() const;

 private:
  using Trials = std::vector<Held>;

  struct Pending {
    Errand<Trials> errand;
    std::vector<std::string> offer_keys;
  };

  void collect();

  Nanos patience_;
  std::function<bool()> cancelled_;
  std::map<std::string, Pending> pending_;  ///< By source.
  Trials trials_;
};

}  // namespace rdmascope::poll

#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/plan/inventory.h"
#include "engine/poll/auditions.h"
#include "engine/poll/backoff.h"
#include "engine/poll/lineup.h"
#include "engine/poll/notices.h"

namespace rdmascope::poll {

/// Looks after one device, on a thread of its own, so that a device which hangs holds up no other. Whenever something
/// has changed it surveys the sources, plans the streams, and changes those that differ from the plan.
class Keeper {
 public:
  /// What the engine needs to know to judge its start.
  struct Progress {
    std::vector<Counter> offered;
    std::vector<std::string> obstacles;          ///< Why there are no more streams than there are.
    std::vector<std::string> routine_obstacles;  ///< Those that are expected on this hardware.
    std::exception_ptr usage_error;
  };

  explicit Keeper(std::shared_ptr<Context> context);

  /// Its thread's body. Returns after stop().
  void run();

  // For the supervisor.
  /// The device as it is now, or nothing while it is away.
  void assign(std::optional<plan::Found> found);
  void stop();
  [[nodiscard]] bool finished() const { return finished_; }
  /// Whether the device has answered every question of the first round.
  [[nodiscard]] bool settled() const { return settled_; }
  [[nodiscard]] Progress take_progress();
  [[nodiscard]] std::vector<Running> running() const { return lineup_.running(); }
  void mark_rings_stopped() const { lineup_.mark_rings_stopped(); }

 private:
  void tend(const std::optional<plan::Found>& found);
  void follow(const std::optional<plan::Found>& found);
  void describe(const plan::Found& found);
  void doubt_survey();
  bool inspect_streams();
  bool survey_is_due(Nanos now);
  void survey();
  void reconcile();
  std::vector<plan::StreamPlan> choose_working_sources(const std::vector<Running>& running);
  bool demote(const std::string& offer_key);
  void start_streams(const std::vector<plan::StreamPlan>& plans, const std::vector<Running>& running);
  void obstacle(const std::string& message);

  std::shared_ptr<Context> context_;
  std::atomic<bool> stopping_{false};
  std::atomic<bool> settled_{false};
  std::atomic<bool> finished_{false};
  Lineup lineup_;

  // Its own thread's.
  plan::Examiner examiner_;
  Auditions auditions_;
  Notices notices_;
  std::optional<plan::Found> followed_;
  Device device_;
  std::vector<plan::SourceSurvey> surveys_;
  std::map<std::string, Backoff> demoted_;  ///< Offers that failed, and when to try them first again.
  Backoff retry_;                           ///< For what could not be opened or started.
  Backoff mending_;                         ///< For streams that ran, and broke.
  bool broken_ = false;
  Nanos reconciled_at_ = 0;
  Nanos describe_at_ = 0;
  bool described_ = false;  ///< `device_` is the answer to the last question.
  bool doubted_ = false;    ///< The streams have yet to be held against a new survey.
  bool unsurveyed_ = true;  ///< A later survey might give more streams.
  Progress draft_;

  mutable std::mutex mutex_;
  std::condition_variable woken_;
  std::optional<plan::Found> assigned_;
  Progress progress_;
};

}  // namespace rdmascope::poll

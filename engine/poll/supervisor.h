#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/poll/context.h"
#include "engine/poll/keeper.h"

namespace rdmascope::poll {

/// Gives each device a keeper, tells it when the device leaves, returns or is renamed, and keeps the clock calibrated.
/// It never asks a device anything, so nothing that a device does can hold it up.
class Supervisor {
 public:
  explicit Supervisor(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  /// Matches the keepers to the devices in `found`.
  void assign(const std::vector<plan::Found>& found);
  /// Its thread's body. Returns after stop().
  void run();
  /// Ends every stream and restores the sources, giving up on whatever hangs.
  void stop();

  [[nodiscard]] std::vector<std::shared_ptr<Keeper>> keepers() const;
  [[nodiscard]] const plan::Request& request() const { return context_->request; }

 private:
  struct Ward {
    std::shared_ptr<Keeper> keeper;
    Presence last_seen;
    Nanos last_seen_at = 0;
    std::optional<plan::Found> found;
  };

  [[nodiscard]] bool misses_a_ward(const std::vector<plan::Found>& found) const;
  void keep_time();

  std::shared_ptr<Context> context_;
  mutable std::mutex mutex_;
  std::condition_variable stop_asked_;
  bool stopping_ = false;
  bool started_ = false;
  std::vector<Ward> wards_;
  Nanos clock_ahead_ = 0;
};

}  // namespace rdmascope::poll

#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "apps/serve/snapshot.h"

namespace rdmascope::serve {

/// Hands snapshots from the thread that reads the rings to the one that answers scrapes. One is made only when it is
/// asked for, so its values are as old as the scrape's timestamp says. The reader never waits for the other side.
class SnapshotExchange {
 public:
  /// Waits for the next one. Nothing if none comes in time, or after close().
  [[nodiscard]] std::optional<Snapshot> request(Nanos timeout);

  [[nodiscard]] bool wanted() const noexcept { return wanted_.load(std::memory_order_relaxed); }
  void deliver(Snapshot snapshot);
  void close();

 private:
  std::atomic<bool> wanted_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Snapshot> delivered_;
  bool closed_ = false;
};

}  // namespace rdmascope::serve

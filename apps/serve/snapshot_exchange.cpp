#include "apps/serve/snapshot_exchange.h"

#include <utility>

namespace rdmascope::serve {

std::optional<Snapshot> SnapshotExchange::request(Nanos timeout) {
  std::unique_lock lock(mutex_);
  delivered_.reset();  // One that came too late for an earlier request.
  wanted_.store(true, std::memory_order_relaxed);
  changed_.wait_for(lock, std::chrono::nanoseconds(timeout), [this] { return delivered_ || closed_; });
  return std::exchange(delivered_, std::nullopt);
}

void SnapshotExchange::deliver(Snapshot snapshot) {
  const std::lock_guard lock(mutex_);
  wanted_.store(false, std::memory_order_relaxed);
  delivered_ = std::move(snapshot);
  changed_.notify_one();
}

void SnapshotExchange::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_one();
}

}  // namespace rdmascope::serve

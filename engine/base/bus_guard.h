#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace rdmascope {

/// Makes a mapping survive SIGBUS, which the kernel raises when its file was truncated or its BAR was revoked.
///
/// On the first fault the whole mapping becomes private zeroed memory and the access goes on. So use the mapping, then
/// ask tripped(), and discard what was read if it says yes. A fault at any other address goes to the handler that was
/// there before the first guard. A thread that blocks SIGBUS cannot be protected.
class BusGuard {
 public:
  /// `start` is what mmap returned. Destroy the guard before the mapping.
  BusGuard(const void* start, std::size_t length);
  /// Guards nothing and never trips.
  BusGuard() noexcept = default;
  BusGuard(BusGuard&& other) noexcept : watch_(std::exchange(other.watch_, &unwatched_)) {}
  BusGuard& operator=(BusGuard&& other) noexcept {
    std::swap(watch_, other.watch_);
    return *this;
  }
  ~BusGuard();

  [[nodiscard]] bool tripped() const noexcept {
    // Keeps the caller's reads ahead of the check. Pairs with the store in the handler, which precedes its mmap.
    std::atomic_thread_fence(std::memory_order_acquire);
    return watch_->tripped.load(std::memory_order_relaxed);
  }

  /// What a guard shares with the signal handler.
  struct Watch {
    std::atomic<bool> claimed;
    std::atomic<bool> tripped;
    std::atomic<std::uint64_t> generation;  ///< Odd while the range is valid.
    std::atomic<char*> start;
    std::atomic<std::size_t> length;
  };

 private:
  static Watch unwatched_;
  Watch* watch_ = &unwatched_;
};

}  // namespace rdmascope

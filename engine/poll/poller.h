#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/poll/clock.h"
#include "engine/poll/stream.h"

namespace rdmascope::poll {

/// The loop of one pinned thread: it steps whichever of its streams are due, and spins or sleeps in between.
///
/// The loop takes no lock and allocates nothing, not even when its streams change: other threads prepare a new list
/// and leave a pointer to it.
class Poller {
 public:
  enum class Kind : bool {
    lcore,   ///< Has a CPU to itself, and spins for periods under 200 us.
    thread,  ///< May share one, so it spins only under 50 us, and yields as it does.
  };

  Poller(std::shared_ptr<const Clock> clock, Kind kind);

  /// Returns after stop().
  void run() noexcept;

  // For other threads.
  void add(std::span<const std::shared_ptr<Stream>> streams);
  void remove(std::span<const std::shared_ptr<Stream>> streams);
  /// True once the loop has taken up every change so far, and so has let go of the streams that were removed. False
  /// if it is still inside a read at `deadline` on the monotonic clock.
  [[nodiscard]] bool settle(Nanos deadline);
  void stop();

 private:
  struct StreamList {
    std::uint32_t version = 0;
    std::vector<std::shared_ptr<Stream>> streams;
    bool spins = false;
    bool last = false;
  };

  void post(std::vector<std::shared_ptr<Stream>> streams, bool last = false);
  void poll(const StreamList& list, LocalClock& clock) noexcept;
  void sleep(std::uint32_t version, Nanos monotonic_deadline) noexcept;

  std::shared_ptr<const Clock> clock_;
  Kind kind_;
  std::mutex mutex_;
  std::deque<StreamList> lists_;                      ///< From the one that the loop may be using to the newest.
  alignas(64) std::atomic<std::uint32_t> posted_{0};  ///< The newest version, and the word that the loop sleeps on.
  std::atomic<const StreamList*> newest_{nullptr};
  std::atomic<std::uint32_t> adopted_{0};
};

}  // namespace rdmascope::poll

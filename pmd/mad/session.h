#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/base/nanos.h"
#include "pmd/mad/wire.h"

namespace rdmascope::pmd::mad {

struct Umad;

/// The kernel returns a request that has had no reply for this long.
inline constexpr Nanos kReplyTimeout = 500 * kMillisecond;

/// Where the reply to one request is left, by whichever thread receives it.
struct Mailbox {
  /// Any other state is the ID of the transaction that it waits for.
  enum State : std::uint32_t { kIdle, kFilling, kFull };

  std::atomic<std::uint32_t> state = kIdle;
  std::uint32_t transaction = 0;  ///< The last one, which no later owner repeats.
  int error = 0;                  ///< The kernel's: ETIMEDOUT if no reply came.
  std::size_t length = 0;
  Mad reply{};
};

/// A bound on the requests that are on their way.
class Window {
 public:
  explicit Window(int size) : free_(size) {}

  [[nodiscard]] bool enter() noexcept {
    int free = free_.load(std::memory_order_relaxed);
    while (free > 0 && !free_.compare_exchange_weak(free, free - 1, std::memory_order_relaxed)) {
    }
    return free > 0;
  }
  void leave() noexcept { free_.fetch_add(1, std::memory_order_relaxed); }

 private:
  std::atomic<int> free_;
};

/// One local port, open for MADs. Any number of threads may send and receive through it without a lock: a transaction
/// ID names a mailbox and a generation, so a late or duplicate reply finds nobody waiting for it and is dropped.
class Session {
 public:
  /// Throws an Error that says what would allow it.
  Session(const std::string& device, std::uint32_t port);
  ~Session();

  // These allocate and lock, so they are for opening and closing.
  [[nodiscard]] Mailbox& take_mailbox();
  void return_mailbox(Mailbox& mailbox);
  [[nodiscard]] Window& window_of(std::uint16_t lid);
  /// Subnet management needs more than performance management does, and may be withheld.
  [[nodiscard]] bool allow_subnet_queries();

  [[nodiscard]] bool enter(Window& node) noexcept;
  void leave(Window& node) noexcept;

  /// Returns 0 or an errno.
  [[nodiscard]] int send(const Question& question, Mailbox& mailbox) noexcept;
  /// Delivers what has arrived, unless that was done a moment ago.
  void catch_up(Nanos now) noexcept;
  /// Returns when something has arrived or a window has opened, at `deadline`, or earlier for no reason.
  void wait(Nanos deadline) noexcept;

  /// Whether the local device has been removed.
  [[nodiscard]] bool dead() const noexcept { return dead_.load(std::memory_order_relaxed); }

 private:
  static constexpr unsigned kIndexBits = 14;
  static constexpr std::uint32_t kMailboxes = 1U << kIndexBits;

  bool receive() noexcept;
  void deliver(const Mad& reply, std::size_t length, int error) noexcept;

  const Umad& umad_;
  int fd_ = -1;
  int performance_agent_ = -1;
  int subnet_agent_ = -1;
  Window window_;
  std::atomic<int> unanswered_ = 0;
  std::atomic<bool> window_opened_ = false;
  std::atomic<bool> dead_ = false;
  std::atomic<Nanos> received_at_ = 0;
  std::array<std::atomic<Mailbox*>, kMailboxes> directory_{};

  std::mutex mutex_;
  std::vector<std::unique_ptr<Mailbox>> mailboxes_;
  std::vector<Mailbox*> spare_;
  std::map<std::uint16_t, Window> node_windows_;
};

}  // namespace rdmascope::pmd::mad

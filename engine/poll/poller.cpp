#include "engine/poll/poller.h"

#include <linux/futex.h>
#include <rte_pause.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "engine/poll/sweep.h"

namespace rdmascope::poll {
namespace {

// Waking from a sleep is 5 to 50 us late.
constexpr Nanos kLcoreSpinsBelow = 200 * kMicrosecond;
constexpr Nanos kThreadSpinsBelow = 50 * kMicrosecond;
// A pause takes up to 160 cycles, which would show as lateness.
constexpr Nanos kPauseUntil = 300;
// Bounds how long a change of list waits for a driver's wait().
constexpr Nanos kLongestWait = 20 * kMillisecond;

}  // namespace

Poller::Poller(std::shared_ptr<const Clock> clock, Kind kind) : clock_(std::move(clock)), kind_(kind) { post({}); }

void Poller::run() noexcept {
  ::prctl(PR_SET_TIMERSLACK, 1);  // The default lets every sleep run 50 us over.
  LocalClock clock(*clock_);
  for (;;) {
    const StreamList& list = *newest_.load(std::memory_order_acquire);  // Pairs with the release store in post().
    const bool last = list.last;
    // Hands back the streams of older lists. Pairs with the acquire load in settle().
    adopted_.store(list.version, std::memory_order_release);
    if (last) return;
    poll(list, clock);
  }
}

void Poller::poll(const StreamList& list, LocalClock& clock) noexcept {
  while (newest_.load(std::memory_order_relaxed) == &list) {
    clock.refresh();
    const auto [now, next, stepped, awaited] = sweep(list.streams, clock);
    const Nanos to_monotonic = clock.timebase().to_monotonic;
    if (awaited != nullptr) {
      awaited->wait(std::min(next, now + kLongestWait) + to_monotonic);
    } else if (!list.spins) {
      if (next > (stepped ? clock.now() : now)) sleep(list.version, next + to_monotonic);
    } else if (kind_ == Kind::thread) {
      if (!stepped) ::sched_yield();
    } else if (!stepped && next - now > kPauseUntil) {
      rte_pause();
    }
  }
}

void Poller::sleep(std::uint32_t version, Nanos monotonic_deadline) noexcept {
  // Our clock may be a little behind the kernel's, and waking early would cost a second sleep.
  const timespec deadline = to_timespec(monotonic_deadline + kMicrosecond);
  ::syscall(SYS_futex, &posted_, FUTEX_WAIT_BITSET_PRIVATE, version, &deadline, nullptr, FUTEX_BITSET_MATCH_ANY);
}

void Poller::post(std::vector<std::shared_ptr<Stream>> streams, bool last) {
  const Nanos spins_below = kind_ == Kind::lcore ? kLcoreSpinsBelow : kThreadSpinsBelow;
  const bool spins =
      std::ranges::any_of(streams, [&](const auto& stream) { return stream->read_period() < spins_below; });
  const std::uint32_t version = posted_.load(std::memory_order_relaxed) + 1;
  lists_.push_back({.version = version, .streams = std::move(streams), .spins = spins, .last = last});
  newest_.store(&lists_.back(), std::memory_order_release);
  posted_.store(version, std::memory_order_release);
  ::syscall(SYS_futex, &posted_, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
}

void Poller::add(std::span<const std::shared_ptr<Stream>> streams) {
  const std::scoped_lock lock(mutex_);
  auto all = lists_.back().streams;
  all.insert(all.end(), streams.begin(), streams.end());
  // Of those that fall due together, the one with the least time to spare goes first.
  std::ranges::stable_sort(all, {}, [](const auto& stream) { return stream->read_period(); });
  post(std::move(all), lists_.back().last);
}

void Poller::remove(std::span<const std::shared_ptr<Stream>> streams) {
  const std::scoped_lock lock(mutex_);
  auto rest = lists_.back().streams;
  std::erase_if(rest, [&](const auto& stream) { return std::ranges::find(streams, stream) != streams.end(); });
  post(std::move(rest), lists_.back().last);
}

void Poller::stop() {
  const std::scoped_lock lock(mutex_);
  post({}, true);
}

bool Poller::settle(Nanos deadline) {
  const std::uint32_t wanted = posted_.load(std::memory_order_relaxed);
  std::uint32_t adopted = 0;
  while ((adopted = adopted_.load(std::memory_order_acquire)) < wanted) {
    if (monotonic_now() >= deadline) return false;
    sleep_for(200 * kMicrosecond);
  }
  const std::scoped_lock lock(mutex_);
  while (lists_.front().version < adopted) lists_.pop_front();
  return true;
}

}  // namespace rdmascope::poll

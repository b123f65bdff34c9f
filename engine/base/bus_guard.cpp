#include "engine/base/bus_guard.h"

#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>

namespace rdmascope {
namespace {

using Watch = BusGuard::Watch;

/// Blocks are added and never freed, so the handler can walk them at any moment without a lock.
struct Block {
  std::array<Watch, 256> watches;
  std::atomic<Block*> next;
};

constinit Block first_block;
struct sigaction previous_action;

Block* next_or_new(Block& block) {
  Block* next = block.next.load();
  if (next != nullptr) return next;
  auto fresh = std::make_unique<Block>();
  return block.next.compare_exchange_strong(next, fresh.get()) ? fresh.release() : next;
}

Watch& claim_watch() {
  for (Block* block = &first_block;; block = next_or_new(*block)) {
    for (Watch& watch : block->watches) {
      if (!watch.claimed.load() && !watch.claimed.exchange(true)) return watch;
    }
  }
}

bool rescue(Watch& watch, const void* address) noexcept {
  // Another thread may be handing this watch to a new guard: the generation shows that the two halves belong together.
  const std::uint64_t generation = watch.generation.load();
  char* const start = watch.start.load();
  const std::size_t length = watch.length.load();
  if (generation % 2 == 0 || watch.generation.load() != generation) return false;
  if (reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start) >= length) return false;

  watch.tripped.store(true);
  // POSIX does not list mmap as safe in a handler, but on Linux it is a bare system call.
  constexpr int kFlags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  return ::mmap(start, length, PROT_READ | PROT_WRITE, kFlags, -1, 0) != MAP_FAILED;
}

bool rescue_any(const void* address) noexcept {
  for (Block* block = &first_block; block != nullptr; block = block->next.load()) {
    for (Watch& watch : block->watches) {
      if (rescue(watch, address)) return true;
    }
  }
  return false;
}

void pass_on(int signal, siginfo_t* info, void* context) noexcept {
  const bool sent_by_a_process = info->si_code <= 0;
  if (previous_action.sa_handler == SIG_IGN && sent_by_a_process) return;
  if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN) {
    (void)std::signal(signal, SIG_DFL);
    (void)std::raise(signal);  // Delivered when this handler returns.
  } else if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
    previous_action.sa_sigaction(signal, info, context);
  } else {
    previous_action.sa_handler(signal);
  }
}

void on_bus_error(int signal, siginfo_t* info, void* context) noexcept {
  const int saved_errno = errno;
  const bool rescued = info->si_code == BUS_ADRERR && rescue_any(info->si_addr);
  errno = saved_errno;
  if (!rescued) pass_on(signal, info, context);
}

bool install_handler() noexcept {
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  // In two steps, so that the previous handler is known before ours can run.
  return ::sigaction(SIGBUS, nullptr, &previous_action) == 0 && ::sigaction(SIGBUS, &action, nullptr) == 0;
}

}  // namespace

constinit BusGuard::Watch BusGuard::unwatched_;

BusGuard::BusGuard(const void* start, std::size_t length) : watch_(&claim_watch()) {
  [[maybe_unused]] static const bool installed = install_handler();
  watch_->tripped.store(false);
  watch_->start.store(static_cast<char*>(const_cast<void*>(start)));
  watch_->length.store(length);
  watch_->generation.fetch_add(1);
}

BusGuard::~BusGuard() {
  if (watch_ == &unwatched_) return;
  watch_->generation.fetch_add(1);
  watch_->claimed.store(false);
}

}  // namespace rdmascope

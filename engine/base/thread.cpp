#include "engine/base/thread.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <system_error>
#include <thread>

#include "engine/base/error.h"

namespace rdmascope {
namespace {

std::atomic<int> threads_at_work{0};

/// A new thread inherits its creator's mask, which leaves no moment in which it could take a signal.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    ::sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGSYS}) ::sigdelset(&blocked, fault);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void spawn(const std::string& name, std::function<void()> work) {
  constexpr std::size_t kLongestName = 15;
  const SignalsBlocked blocked;
  ++threads_at_work;
  try {
    std::thread([name = name.substr(0, kLongestName), work = std::move(work)]() mutable {
      ::pthread_setname_np(::pthread_self(), name.c_str());
      work();
      work = nullptr;
      --threads_at_work;
    }).detach();
  } catch (const std::system_error& error) {
    --threads_at_work;
    throw Error("cannot start a thread: " + error.code().message() +
                "; raise the limit on tasks or select fewer devices");
  }
}

Nanos time_runnable(pid_t thread) {
  Nanos running = 0;
  Nanos waiting = 0;
  std::ifstream("/proc/self/task/" + std::to_string(thread) + "/schedstat") >> running >> waiting;
  return running + waiting;
}

bool spawned_threads_remain() noexcept { return threads_at_work != 0; }

}  // namespace rdmascope

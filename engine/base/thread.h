#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "engine/base/nanos.h"

/// A call into a device may never return, so threads that make one are never joined. They own all that they touch.
namespace rdmascope {

/// Runs `work` on a detached thread that takes no asynchronous signals.
void spawn(const std::string& name, std::function<void()> work);

/// Whether any such thread is still at work. Static destructors must not run while one is.
[[nodiscard]] bool spawned_threads_remain() noexcept;

/// For how long a thread of this process has run or has waited for a CPU; 0 if the kernel does not say.
[[nodiscard]] Nanos time_runnable(pid_t thread);

/// A call that is made on a thread of its own, so that the caller can give up on it.
template <class Result>
class AsyncCall {
 public:
  AsyncCall(const std::string& name, std::function<Result()> work, std::function<void()> on_done = {})
      : state_(std::make_shared<State>()) {
    spawn(name, [state = state_, work = std::move(work), on_done = std::move(on_done)]() mutable {
      state->thread = ::gettid();
      try {
        state->result.emplace(work());
      } catch (...) {
        state->error = std::current_exception();
      }
      work = nullptr;
      {
        const std::scoped_lock lock(state->mutex);
        state->done = true;
        state->finished.notify_all();
      }
      if (on_done) on_done();
    });
  }

  /// True once it has finished; false at `deadline` on the monotonic clock.
  [[nodiscard]] bool wait_until(Nanos deadline) const {
    std::unique_lock lock(state_->mutex);
    for (Nanos left = 0; !state_->done && (left = deadline - monotonic_now()) > 0;) {
      state_->finished.wait_for(lock, std::chrono::nanoseconds(std::min(left, kSecond)));
    }
    return state_->done;
  }

  [[nodiscard]] bool done() const { return wait_until(0); }

  /// The part of its time so far that it has not spent blocked: all of it, until its thread has first run.
  [[nodiscard]] Nanos time_runnable() const {
    const pid_t thread = state_->thread;
    return thread == 0 ? monotonic_now() - state_->started_at : rdmascope::time_runnable(thread);
  }

  /// Once it is done: its result, or what it threw.
  [[nodiscard]] Result take() {
    // Moved out, so that this thread alone holds it when it is destroyed.
    if (state_->error) std::rethrow_exception(std::exchange(state_->error, nullptr));
    return std::move(*state_->result);
  }

 private:
  struct State {
    const Nanos started_at = monotonic_now();
    std::atomic<pid_t> thread{0};
    std::mutex mutex;
    std::condition_variable finished;
    bool done = false;
    std::optional<Result> result;
    std::exception_ptr error;
  };
  std::shared_ptr<State> state_;
};

}  // namespace rdmascope

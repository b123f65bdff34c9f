#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <vector>

namespace rdmascope {

/// How many CPUs this process may run on.
[[nodiscard]] inline std::size_t usable_cpu_count() noexcept {
  cpu_set_t set;
  return ::sched_getaffinity(0, sizeof set, &set) == 0 ? static_cast<std::size_t>(CPU_COUNT(&set)) : 1;
}

/// Calls `work(i)` for each i below `count`, on up to `threads` threads, and `meanwhile` now and then on this one.
/// Once a call throws no more begin, and the exception of the lowest i is thrown here, whatever the threads' timing.
inline void for_each_in_parallel(std::size_t count, std::size_t threads, const std::function<void(std::size_t)>& work,
                                 const std::function<void()>& meanwhile) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next{0};
  const auto take_work = [&] {
    for (std::size_t i = 0; (i = next++) < count;) {
      try {
        work(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(count, threads)) workers.push_back(std::async(std::launch::async, take_work));
  for (const std::future<void>& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) meanwhile();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace rdmascope

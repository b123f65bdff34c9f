#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace rdmascope::record {

/// Runs jobs in order on a thread of its own, so that a slow disk does not hold up whoever reads the rings.
/// Once a job has thrown, no other runs, and every call throws the same.
class Spool {
 public:
  /// post() waits while the weights of the unfinished jobs add up to more than `capacity`.
  explicit Spool(std::size_t capacity);
  /// Runs the jobs that are left.
  ~Spool();

  void post(std::size_t weight, std::function<void()> job);
  /// The weight of the unfinished jobs.
  [[nodiscard]] std::size_t backlog() const;
  /// Waits for every job.
  void drain() const;

 private:
  struct Job {
    std::size_t weight;
    std::function<void()> run;
  };
  void work();

  std::size_t capacity_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::deque<Job> jobs_;  ///< The first may be running.
  std::size_t backlog_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace rdmascope::record

#include "engine/record/spool.h"

#include <pthread.h>

#include <csignal>
#include <utility>

namespace rdmascope::record {

Spool::Spool(std::size_t capacity) : capacity_(capacity) {
  // The thread inherits a full mask: signals are for the main thread, and a file size limit becomes a plain error.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  thread_ = std::thread([this] { work(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Spool::~Spool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Spool::post(std::size_t weight, std::function<void()> job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return backlog_ <= capacity_ || failure_; });
  if (failure_) std::rethrow_exception(failure_);
  jobs_.push_back({weight, std::move(job)});
  backlog_ += weight;
  lock.unlock();
  changed_.notify_all();
}

std::size_t Spool::backlog() const {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return backlog_;
}

void Spool::drain() const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty() || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

void Spool::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return !jobs_.empty() || closing_; });
    if (jobs_.empty()) return;
    std::function<void()> job = std::move(jobs_.front().run);
    lock.unlock();
    std::exception_ptr failure;
    try {
      std::exchange(job, nullptr)();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    backlog_ -= jobs_.front().weight;
    jobs_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace rdmascope::record

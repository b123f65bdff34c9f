#include "engine/poll/eal.h"

#include <pthread.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_launch.h>
#include <rte_lcore.h>
#include <rte_log.h>

#include <condition_variable>
#include <deque>
#include <limits>
#include <mutex>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/thread.h"

namespace rdmascope::poll::eal {
namespace {

constexpr std::size_t kMostWorkers = 32;

struct Job {
  unsigned cpu;
  std::function<void()> work;
};

/// EAL can add no lcore later, and a device may be plugged in at any time, so the workers wait here.
struct Pool {
  std::mutex mutex;
  std::condition_variable posted;
  std::deque<Job> jobs;
  std::size_t idle = 0;
};

// Never destroyed, since the workers never end.
Pool& pool() {
  static auto* const instance = new Pool;
  return *instance;
}

void run_job(const Job& job) {
  rte_cpuset_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(job.cpu, &cpus);
  if (rte_thread_set_affinity(&cpus) != 0) log::warn("cannot pin an lcore to CPU " + std::to_string(job.cpu));
  ::pthread_setname_np(::pthread_self(), ("lcore-cpu" + std::to_string(job.cpu)).c_str());
  job.work();
}

[[noreturn]] int worker_main(void* /*unused*/) {
  std::unique_lock lock(pool().mutex);
  for (;; ++pool().idle) {
    pool().posted.wait(lock, [] { return !pool().jobs.empty(); });
    Job job = std::move(pool().jobs.front());
    pool().jobs.pop_front();
    lock.unlock();
    run_job(job);
    job = {};
    lock.lock();
  }
}

/// The number of workers.
std::size_t initialise(const std::vector<std::string>& cpus, bool telemetry) {
  const std::size_t workers = std::min(cpus.size(), kMostWorkers);
  std::vector<std::string> words{"rdmascope",
                                 "--no-pci",
                                 "--no-huge",
                                 "-m",
                                 "4",
                                 "--no-shconf",
                                 "--file-prefix=rdmascope",
                                 telemetry ? "--telemetry" : "--no-telemetry",
                                 "--log-level=*:critical",
                                 "--lcores=(0-" + std::to_string(workers) + ")@(" + join(cpus, ",") + ")"};
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  // EAL reports its CPU count before it has read the log level, and stdout is for data.
  rte_log_set_global_level(RTE_LOG_CRIT);
  rte_openlog_stream(stderr);
  if (rte_eal_init(static_cast<int>(words.size()), argv.data()) < 0) throw Error(rte_strerror(rte_errno));
  if (rte_eal_mp_remote_launch(worker_main, nullptr, SKIP_MAIN) != 0) throw Error("its lcores are busy");
  return workers;
}

}  // namespace

void start(std::span<const unsigned> cpus, bool telemetry) {
  static std::once_flag once;
  std::call_once(once, [&] {
    std::vector<std::string> names;
    for (const unsigned cpu : cpus) names.push_back(std::to_string(cpu));
    // EAL pins its caller, and its threads inherit the caller's signal mask, so it gets a caller of its own.
    AsyncCall<std::size_t> call("eal", [names, telemetry] { return initialise(names, telemetry); });
    try {
      const std::size_t workers = call.wait_until(std::numeric_limits<Nanos>::max()) ? call.take() : 0;
      const std::scoped_lock lock(pool().mutex);
      pool().idle = workers;
    } catch (const Error& error) {
      log::warn(std::string("DPDK's EAL did not start (") + error.what() + "); plain pinned threads will poll instead");
    }
  });
}

bool launch(unsigned cpu, const std::function<void()>& work) {
  const std::scoped_lock lock(pool().mutex);
  if (pool().idle == 0) return false;
  --pool().idle;
  pool().jobs.push_back({cpu, work});
  pool().posted.notify_one();
  return true;
}

}  // namespace rdmascope::poll::eal

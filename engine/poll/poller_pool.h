#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/base/fd.h"
#include "engine/plan/placement.h"
#include "engine/poll/poller.h"

namespace rdmascope::poll {

/// Starts pollers on the CPUs that placement chooses. Any thread may use it.
class PollerPool {
 public:
  /// A share of a poller, given back when it is destroyed. The poller ends with its last slot.
  class Slot {
   public:
    Slot(PollerPool& pool, std::shared_ptr<Poller> poller, unsigned cpu, plan::Placement::Work work)
        : pool_(pool), poller_(std::move(poller)), cpu_(cpu), work_(work) {}
    Slot(const Slot&) = delete;
    ~Slot();

    [[nodiscard]] Poller& poller() const { return *poller_; }
    [[nodiscard]] unsigned cpu() const { return cpu_; }
    [[nodiscard]] bool lcore() const { return work_.lcore; }

   private:
    PollerPool& pool_;
    std::shared_ptr<Poller> poller_;
    unsigned cpu_;
    plan::Placement::Work work_;
  };

  PollerPool(const std::vector<unsigned>& cores, std::shared_ptr<const Clock> clock, bool telemetry);

  /// A place on a shared EAL lcore if `work.lcore`, else a new pinned thread called `name`.
  [[nodiscard]] std::shared_ptr<Slot> assign(const plan::Placement::Work& work, const std::string& name);

 private:
  struct Lcore {
    std::shared_ptr<Poller> poller;
    int slots = 0;
  };

  PollerPool(std::vector<plan::Cpu> cpus, bool named, std::shared_ptr<const Clock> clock, bool telemetry);
  bool claim(unsigned cpu);
  std::shared_ptr<Poller> start_poller(Poller::Kind kind, unsigned cpu, const std::string& name);
  std::shared_ptr<Poller> join_lcore(unsigned cpu, const std::string& name);

  std::shared_ptr<const Clock> clock_;
  std::vector<unsigned> cpu_ids_;
  bool telemetry_;
  std::mutex mutex_;
  plan::Placement placement_;
  std::map<unsigned, Lcore> lcores_;
  std::map<unsigned, Fd> claims_;
};

}  // namespace rdmascope::poll

#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/plan/topology.h"

namespace rdmascope::plan {

/// Decides which CPU each poller runs on.
///
/// By default it takes as few CPUs as will do, near the NIC, from the highest number down, since jobs and interrupts
/// favour the low ones. CPUs that the user named are all used. Work that can block is kept off the lcores' CPUs.
class Placement {
 public:
  struct Work {
    std::optional<int> numa_node;
    bool lcore = false;  ///< It never blocks, and shares a thread with its like.
    double load = 0;     ///< The part of a CPU that it takes.
  };

  /// `claim` reserves a CPU for an lcore against other engines on this host, and fails if one of them has it.
  Placement(std::vector<Cpu> cpus, bool named_by_user, std::function<bool(unsigned cpu)> claim);

  [[nodiscard]] unsigned place(const Work& work);
  void release(unsigned cpu, const Work& work);

 private:
  struct CpuLoad {
    Cpu cpu;
    double load = 0;
    int lcore_streams = 0;
    int threads = 0;
  };

  [[nodiscard]] CpuLoad& choose(const Work& work);
  [[nodiscard]] bool sibling_in_use(const CpuLoad& entry) const;

  std::vector<CpuLoad> loads_;
  bool named_by_user_;
  std::function<bool(unsigned)> claim_;
};

}  // namespace rdmascope::plan

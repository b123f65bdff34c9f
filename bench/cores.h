#pragma once

#include <sched.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/plan/topology.h"

namespace rdmascope::bench {

struct CorePair {
  unsigned writer;
  unsigned reader;
};

/// Two of this thread's CPUs: on different cores, if it has any.
[[nodiscard]] inline std::optional<CorePair> two_cores() {
  const std::vector<plan::Cpu> cpus = plan::usable_cpus({});
  if (cpus.size() < 2) return std::nullopt;
  const auto other = std::ranges::find_if(cpus, [&](const plan::Cpu& cpu) { return cpu.core != cpus[0].core; });
  return CorePair{cpus[0].id, other == cpus.end() ? cpus[1].id : other->id};
}

/// Keeps the calling thread on one CPU.
class Pinned {
 public:
  explicit Pinned(unsigned cpu) {
    ::sched_getaffinity(0, sizeof before_, &before_);
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    ::sched_setaffinity(0, sizeof one, &one);
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned() { ::sched_setaffinity(0, sizeof before_, &before_); }

 private:
  cpu_set_t before_{};
};

}  // namespace rdmascope::bench

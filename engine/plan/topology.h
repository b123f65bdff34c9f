#pragma once

#include <vector>

namespace rdmascope::plan {

struct Cpu {
  unsigned id = 0;         ///< The kernel's number.
  unsigned core = 0;       ///< Hyperthreads of one core share it.
  std::vector<int> nodes;  ///< The NUMA nodes that it is local to.
};

/// The CPUs that pollers may use: `cores`, or if that is empty those that this thread may run on. Throws a UsageError
/// if one of `cores` is outside the cpuset. Isolated CPUs are in no default affinity, but may be named.
[[nodiscard]] std::vector<Cpu> usable_cpus(const std::vector<unsigned>& cores);

}  // namespace rdmascope::plan

#include "engine/plan/topology.h"

#include <hwloc.h>

#include <cstdlib>
#include <fstream>
#include <memory>
#include <string>

#include "engine/base/error.h"

namespace rdmascope::plan {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;
using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

Bitmap empty_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

Topology load_topology() {
  hwloc_topology_t loading = nullptr;
  if (hwloc_topology_init(&loading) != 0) throw Error("cannot read the CPU topology: " + errno_text(errno));
  Topology topology(loading, hwloc_topology_destroy);
  // Left to itself hwloc visits every CPU, the jobs' included, to run CPUID there.
  hwloc_topology_set_flags(loading, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  hwloc_topology_set_cache_types_filter(loading, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(loading) != 0) throw Error("cannot read the CPU topology: " + errno_text(errno));
  return topology;
}

void add_isolated(const Bitmap& cpus) {
  std::string list;
  std::getline(std::ifstream("/sys/devices/system/cpu/isolated"), list);
  const Bitmap isolated = empty_bitmap();
  if (hwloc_bitmap_list_sscanf(isolated.get(), list.c_str()) == 0)
    hwloc_bitmap_or(cpus.get(), cpus.get(), isolated.get());
}

std::string as_list(const Bitmap& cpus) {
  std::string list(1024, '\0');
  hwloc_bitmap_list_snprintf(list.data(), list.size(), cpus.get());
  return list.substr(0, list.find('\0'));
}

Cpu describe(hwloc_topology_t topology, hwloc_obj_t unit) {
  const auto* core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, unit);
  Cpu cpu{.id = unit->os_index, .core = (core != nullptr ? core : unit)->logical_index};
  for (int node = -1; (node = hwloc_bitmap_next(unit->nodeset, node)) != -1;) cpu.nodes.push_back(node);
  return cpu;
}

}  // namespace

std::vector<Cpu> usable_cpus(const std::vector<unsigned>& cores) {
  const Topology topology = load_topology();
  const Bitmap allowed = empty_bitmap();
  if (hwloc_get_cpubind(topology.get(), allowed.get(), HWLOC_CPUBIND_THREAD) != 0) hwloc_bitmap_fill(allowed.get());
  if (!cores.empty()) add_isolated(allowed);
  hwloc_bitmap_and(allowed.get(), allowed.get(), hwloc_topology_get_allowed_cpuset(topology.get()));

  const Bitmap chosen = empty_bitmap();
  for (const unsigned core : cores) {
    if (hwloc_bitmap_isset(allowed.get(), core) == 0) {
      throw UsageError("cores", "",
                       "--cores: CPU " + std::to_string(core) + " is outside this process's cpuset; choose from " +
                           as_list(allowed));
    }
    hwloc_bitmap_set(chosen.get(), core);
  }
  std::vector<Cpu> cpus;
  for (hwloc_obj_t unit = nullptr;
       (unit = hwloc_get_next_obj_by_type(topology.get(), HWLOC_OBJ_PU, unit)) != nullptr;) {
    if (hwloc_bitmap_isset((cores.empty() ? allowed : chosen).get(), unit->os_index) != 0) {
      cpus.push_back(describe(topology.get(), unit));
    }
  }
  if (cpus.empty()) throw Error("hwloc finds no CPU that this process may use; check its cpuset and HWLOC_* variables");
  return cpus;
}

}  // namespace rdmascope::plan

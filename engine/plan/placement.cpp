#include "engine/plan/placement.h"

#include <algorithm>
#include <tuple>

namespace rdmascope::plan {
namespace {

constexpr double kFullLoad = 0.5;  // Beyond it one port's read makes the next one late.

}  // namespace

Placement::Placement(std::vector<Cpu> cpus, bool named_by_user, std::function<bool(unsigned)> claim)
    : named_by_user_(named_by_user), claim_(std::move(claim)) {
  std::ranges::sort(cpus, std::greater{}, &Cpu::id);
  for (Cpu& cpu : cpus) loads_.push_back({.cpu = std::move(cpu)});
}

bool Placement::sibling_in_use(const CpuLoad& entry) const {
  return std::ranges::any_of(loads_, [&](const CpuLoad& other) {
    return &other != &entry && other.cpu.core == entry.cpu.core && other.lcore_streams != 0;
  });
}

Placement::CpuLoad& Placement::choose(const Work& work) {
  const auto lcores = std::ranges::count_if(loads_, [](const CpuLoad& entry) { return entry.lcore_streams != 0; });
  // Readers and the supervisor need somewhere to run.
  const bool last_free_cpu = work.lcore && !named_by_user_ && lcores != 0 && lcores + 1 >= std::ssize(loads_);
  // The lowest wins, and each term outweighs all that follow it.
  const auto cost = [&](const CpuLoad& entry) {
    const int own_kind = work.lcore ? entry.lcore_streams : entry.threads;
    const int other_kind = work.lcore ? entry.threads : entry.lcore_streams;
    const bool far = work.numa_node && std::ranges::find(entry.cpu.nodes, *work.numa_node) == entry.cpu.nodes.end();
    const bool joins = !named_by_user_ && own_kind != 0 && entry.load + work.load <= kFullLoad;
    return std::tuple(last_free_cpu && own_kind == 0, other_kind != 0, far, !joins, own_kind != 0,
                      own_kind == 0 && sibling_in_use(entry), entry.load);
  };
  std::vector<CpuLoad*> ranked;
  for (CpuLoad& entry : loads_) ranked.push_back(&entry);
  std::ranges::stable_sort(ranked, {}, [&](const CpuLoad* entry) { return cost(*entry); });
  if (!work.lcore) return *ranked.front();
  const auto free =
      std::ranges::find_if(ranked, [&](const CpuLoad* entry) { return claim_(entry->cpu.id) || named_by_user_; });
  return free != ranked.end() ? **free : *ranked.front();
}

unsigned Placement::place(const Work& work) {
  CpuLoad& entry = choose(work);
  entry.load += work.load;
  ++(work.lcore ? entry.lcore_streams : entry.threads);
  return entry.cpu.id;
}

void Placement::release(unsigned cpu, const Work& work) {
  CpuLoad& entry = *std::ranges::find(loads_, cpu, [](const CpuLoad& candidate) { return candidate.cpu.id; });
  --(work.lcore ? entry.lcore_streams : entry.threads);
  entry.load = entry.lcore_streams + entry.threads == 0 ? 0 : entry.load - work.load;
}

}  // namespace rdmascope::plan

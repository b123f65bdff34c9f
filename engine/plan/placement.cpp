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
  for (Cpu& cpu : cpus) seats_.push_back({.cpu = std::move(cpu)});
}

bool Placement::sibling_in_use(const Seat& seat) const {
  return std::ranges::any_of(seats_, [&](const Seat& other) {
    return &other != &seat && other.cpu.core == seat.cpu.core && other.lcore_streams != 0;
  });
}

Placement::Seat& Placement::choose(const Work& work) {
  const auto lcores = std::ranges::count_if(seats_, [](const Seat& seat) { return seat.lcore_streams != 0; });
  // Readers and the supervisor need somewhere to run.
  const bool last_free_cpu = work.lcore && !named_by_user_ && lcores != 0 && lcores + 1 >= std::ssize(seats_);
  // The lowest wins, and each term outweighs all that follow it.
  const auto cost = [&](const Seat& seat) {
    const int own_kind = work.lcore ? seat.lcore_streams : seat.threads;
    const int other_kind = work.lcore ? seat.threads : seat.lcore_streams;
    const bool far = work.numa_node && std::ranges::find(seat.cpu.nodes, *work.numa_node) == seat.cpu.nodes.end();
    const bool joins = !named_by_user_ && own_kind != 0 && seat.load + work.load <= kFullLoad;
    return std::tuple(last_free_cpu && own_kind == 0, other_kind != 0, far, !joins, own_kind != 0,
                      own_kind == 0 && sibling_in_use(seat), seat.load);
  };
  std::vector<Seat*> ranked;
  for (Seat& seat : seats_) ranked.push_back(&seat);
  std::ranges::stable_sort(ranked, {}, [&](const Seat* seat) { return cost(*seat); });
  if (!work.lcore) return *ranked.front();
  const auto free =
      std::ranges::find_if(ranked, [&](const Seat* seat) { return claim_(seat->cpu.id) || named_by_user_; });
  return free != ranked.end() ? **free : *ranked.front();
}

unsigned Placement::place(const Work& work) {
  Seat& seat = choose(work);
  seat.load += work.load;
  ++(work.lcore ? seat.lcore_streams : seat.threads);
  return seat.cpu.id;
}

void Placement::release(unsigned cpu, const Work& work) {
  Seat& seat = *std::ranges::find(seats_, cpu, [](const Seat& candidate) { return candidate.cpu.id; });
  --(work.lcore ? seat.lcore_streams : seat.threads);
  seat.load = seat.lcore_streams + seat.threads == 0 ? 0 : seat.load - work.load;
}

}  // namespace rdmascope::plan

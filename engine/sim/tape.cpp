#include "engine/sim/tape.h"

#include "engine/sim/job.h"

namespace rdmascope::sim {
namespace {

/// Twice the fabric's step, which halves the tape.
constexpr Nanos kFinest = 2 * Fabric::kStep;

}  // namespace

Tape::Tape(const Settings& settings) : times_{0} {
  Job job(settings);
  const std::vector<std::size_t>& hosts = job.scenario().observed;
  counts_.assign(hosts.size(), {Counts{}});
  while (!job.finished()) {
    job.step();
    const Nanos now = job.fabric().now();
    const bool crowded = times_.size() > 1 && now - times_[times_.size() - 2] <= kFinest;
    const std::size_t knots = times_.size() + (crowded ? 0 : 1);
    times_.resize(knots);
    times_.back() = now;
    for (std::size_t port = 0; port < hosts.size(); ++port) {
      counts_[port].resize(knots);
      std::ranges::transform(job.fabric().tally(hosts[port]), counts_[port].back().begin(),
                             [](double count) { return static_cast<std::uint32_t>(count); });
    }
  }
}

Tape::Totals Tape::Head::at(Nanos elapsed) noexcept {
  const std::vector<Nanos>& times = tape_.times_;
  const std::vector<Counts>& counts = tape_.counts_[port_];
  const auto loops = static_cast<std::uint64_t>(elapsed / times.back());
  const Nanos time = elapsed % times.back();
  if (time < times[knot_] || time >= times[knot_ + 1])
    knot_ = std::ranges::upper_bound(times, time) - times.begin() - 1;

  const auto progress = static_cast<std::uint32_t>(((time - times[knot_]) << 32) / (times[knot_ + 1] - times[knot_]));
  const Counts& from = counts[knot_];
  const Counts& to = counts[knot_ + 1];
  const Counts& whole_loop = counts.back();
  Totals totals;
  for (std::size_t i = 0; i < kQuantities; ++i) {
    totals[i] = loops * whole_loop[i] + from[i] + (std::uint64_t{to[i] - from[i]} * progress >> 32);
  }
  return totals;
}

}  // namespace rdmascope::sim

#include "engine/plan/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace rdmascope::plan {
namespace {

// Periods fill only this much of a share, so that ordinary variation in cost skips no read.
constexpr double kHeadroom = 0.96;
// The part of a budget that fast streams must leave to the others, if those need it.
constexpr double kBackgroundPart = 0.1;
// Costs are averaged over about this long.
constexpr Nanos kCostWindow = 2 * kSecond;

/// Rounds up to three significant digits.
Nanos round_up(double period) {
  Nanos step = 1;
  while (period / static_cast<double>(step) > 1000) step *= 10;
  return static_cast<Nanos>(std::ceil(period / static_cast<double>(step))) * step;
}

double need_of(const Demand* demand) {
  return static_cast<double>(std::max<Nanos>(demand->cost_ns, 1)) / static_cast<double>(demand->period_ns) / kHeadroom;
}

double total_need(const std::vector<Demand*>& demands) {
  double sum = 0;
  for (const Demand* demand : demands) sum += need_of(demand);
  return sum;
}

/// Max-min fairness: modest demands are met in full, and the greedy get equal parts of the rest.
void share_fairly(std::vector<Demand*> demands, double budget, PeriodLimit limit) {
  std::ranges::sort(demands, {}, need_of);
  std::size_t waiting = demands.size();
  for (Demand* demand : demands) {
    const double need = need_of(demand);
    demand->share = std::min(need, budget / static_cast<double>(waiting--));
    budget -= demand->share;
    if (need <= demand->share * (1 + 1e-9)) continue;
    demand->period_ns = round_up(static_cast<double>(demand->period_ns) * need / demand->share);
    demand->limit = limit;
  }
  // What nobody needs is a reserve for when reads get dearer.
  for (Demand* demand : demands) demand->share += budget / static_cast<double>(demands.size());
}

void share_by_priority(const std::vector<Demand*>& fast, const std::vector<Demand*>& background, double budget,
                       PeriodLimit fast_limit, PeriodLimit background_limit) {
  const double reserved = std::min(total_need(background), budget * kBackgroundPart);
  const double spare = std::max(budget - total_need(fast), reserved);
  const double for_background = fast.empty() ? budget : std::min(spare, total_need(background));
  share_fairly(fast, budget - for_background, fast_limit);
  share_fairly(background, for_background, fast.empty() ? fast_limit : background_limit);
}

}  // namespace

void Demand::measure(Nanos mean, Nanos elapsed) {
  if (cost_ns == 0) cost_ns = mean;
  // Capped, so that one read which hung for a minute does not stretch the period to several.
  const Nanos sample = std::min(mean, 4 * std::max(cost_ns, kMicrosecond));
  const double weight = std::min(static_cast<double>(elapsed) / kCostWindow, 0.5);
  cost_ns += std::llround(static_cast<double>(sample - cost_ns) * weight);
}

void share_rtnl(std::span<Demand* const> host) {
  std::vector<Demand*> fast;
  std::vector<Demand*> background;
  for (Demand* demand : host) {
    *demand = {demand->burden, demand->priority, demand->wanted_ns, demand->cost_ns, demand->idle_period_ns};
    if (demand->burden != Burden::rtnl || demand->priority == Priority::exempt) continue;
    (demand->priority == Priority::fast ? fast : background).push_back(demand);
  }
  share_by_priority(fast, background, kRtnlShare, PeriodLimit::rtnl, PeriodLimit::rtnl);
}

void share_idle(std::span<Demand* const> idle, std::size_t devices) {
  // Squared, since the more devices there are, the colder each read finds the caches.
  const double stretch = std::pow(static_cast<double>(devices) / kMostIdleDevices, 2);
  for (Demand* demand : idle) {
    const Nanos period = std::min(round_up(static_cast<double>(demand->wanted_ns) * stretch), demand->idle_period_ns);
    if (stretch <= 1 || period <= demand->period_ns) continue;
    demand->period_ns = period;
    demand->limit = PeriodLimit::idle;
  }
}

void share_firmware(std::span<Demand* const> card, double share) {
  std::vector<Demand*> fast;
  std::vector<Demand*> background;
  for (Demand* demand : card) {
    if (!is_budgeted(demand->burden) || demand->priority == Priority::exempt) continue;
    // ethtool's priority holds only among its like: one call is dozens of commands.
    const bool first = demand->priority == Priority::fast && demand->burden == Burden::firmware;
    (first ? fast : background).push_back(demand);
  }
  share_by_priority(fast, background, share, PeriodLimit::firmware, PeriodLimit::leftover);
  for (Demand* demand : background) {
    if (demand->burden == Burden::rtnl) demand->share = std::min(demand->share, need_of(demand));
  }
}

Nanos shortest_honest_period(Burden burden, Nanos cost_ns, Nanos refresh_ns, double firmware_share) {
  const double share = !is_budgeted(burden)     ? 1
                       : burden == Burden::rtnl ? std::min(kRtnlShare, firmware_share)
                                                : firmware_share;
  return std::max(refresh_ns, round_up(static_cast<double>(cost_ns) / share / kHeadroom));
}

std::string explain_limit(PeriodLimit limit, double firmware_share) {
  if (limit == PeriodLimit::none) return "";
  const bool rtnl = limit == PeriodLimit::rtnl;
  if (limit == PeriodLimit::leftover || limit == PeriodLimit::idle) return fmt::format(" ({})", to_string(limit));
  return fmt::format(" ({}: {:.3g}% of the {}'s time)", to_string(limit), 100 * (rtnl ? kRtnlShare : firmware_share),
                     rtnl ? "host" : "card");
}

}  // namespace rdmascope::plan

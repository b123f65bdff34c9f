#include "engine/plan/budget.h"

#include <algorithm>
#include <cmath>

namespace rdmascope::plan {
namespace {

// Periods are planned to fill only this much of a share, so that ordinary variation in cost skips no read.
constexpr double kHeadroom = 0.8;

/// Rounds up to two significant digits.
Nanos tidy(double period) {
  Nanos step = 1;
  while (period / static_cast<double>(step) > 100) step *= 10;
  return static_cast<Nanos>(std::ceil(period / static_cast<double>(step))) * step;
}

double share_needed(Nanos cost, Nanos period) {
  return static_cast<double>(std::max<Nanos>(cost, 1)) / static_cast<double>(period) / kHeadroom;
}

/// Shares `budget` among the demands of one burden, and returns how much of it they got.
double share_out(std::span<const Demand> demands, Burden burden, double budget, std::vector<Grant>& grants) {
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < demands.size(); ++i) {
    if (demands[i].burden == burden && !demands[i].insisted) order.push_back(i);
  }
  const auto need = [&](std::size_t i) { return share_needed(demands[i].cost_ns, demands[i].period_ns); };
  std::ranges::sort(order, {}, need);
  double left = budget;
  std::size_t waiting = order.size();
  for (const std::size_t i : order) {
    const double fair = left / static_cast<double>(waiting--);
    if (need(i) > fair) grants[i].period_ns = tidy(static_cast<double>(demands[i].period_ns) * need(i) / fair);
    grants[i].share = std::min(need(i), fair);
    left -= grants[i].share;
  }
  // What nobody needs is a reserve for when reads get dearer.
  for (const std::size_t i : order) grants[i].share += left / static_cast<double>(order.size());
  return order.empty() ? 0 : budget;
}

}  // namespace

std::vector<Grant> grant_periods(std::span<const Demand> demands) {
  std::vector<Grant> grants;
  for (const Demand& demand : demands) grants.push_back({.period_ns = demand.period_ns});
  const double locked = share_out(demands, Burden::rtnl, kRtnlShare, grants);
  share_out(demands, Burden::firmware, kFirmwareShare - locked, grants);
  return grants;
}

Nanos shortest_honest_period(Burden burden, Nanos cost_ns, Nanos refresh_ns) {
  const double share = burden == Burden::firmware ? kFirmwareShare : burden == Burden::rtnl ? kRtnlShare : 1;
  return std::max(refresh_ns, tidy(static_cast<double>(cost_ns) / share / kHeadroom));
}

}  // namespace rdmascope::plan

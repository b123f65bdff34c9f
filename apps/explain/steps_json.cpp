#include "apps/explain/steps_json.h"

#include <array>

#include "apps/explain/steps_text.h"

namespace rdmascope::explain {
namespace {

using json::Json;

constexpr auto kComparisonNames = std::to_array<std::string_view>({"no_steps", "no_peers", "unequal_work", "done"});
constexpr auto kRoleNames = std::to_array<std::string_view>({"outside", "alone", "unequal", "compared"});
constexpr auto kDelayScopeNames = std::to_array<std::string_view>({"ports", "rail", "rail_unknown"});

/// What a straggler and a delay both have, and then `more`.
Json lag_json(const rate::PortInfo& port, const auto& lag, const json::Json& more) {
  const bool known = lag.clocks != steps::ClockCheck::unknown;
  json::Json members{{"host", port.host},
                     {"device", port.device},
                     {"port", port.port},
                     {"kind", kind_of(lag.lag)},
                     {"delay_ns", lag.delay_ns},
                     {"beyond_clock_error", known ? Json(lag.clocks == steps::ClockCheck::beyond) : Json()}};
  return json::joined(std::move(members), more);
}

}  // namespace

Json step_json(const steps::Step& step, const analysis::Report& report) {
  const std::optional<steps::Straggler>& last = step.straggler;
  return {{"start_ns", step.start_ns},
          {"end_ns", step.end_ns},
          {"period_ns", step.period_ns},
          {"bytes", step.bytes},
          {"straggler",
           last ? lag_json(report.ports[last->port].info, *last, {{"stands_out", last->stands_out}}) : Json()}};
}

Json job_json(const steps::Job& job) {
  if (job.steps.empty()) return {};
  return {{"step_time_ns", job.step_time_ns},
          {"step_period_ns", job.step_period_ns},
          {"resolution_ns", job.resolution_ns},
          {"sampled", job.sampled},
          {"comparison", kComparisonNames.at(static_cast<std::size_t>(job.comparison))}};
}

Json standing_json(const steps::Job& job, rate::PortId port) {
  if (port >= job.ports.size() || job.ports[port].role == steps::Standing::Role::outside) return {};
  const steps::Standing& standing = job.ports[port];
  const auto compared = [&](auto value) {
    return standing.role == steps::Standing::Role::compared ? Json(value) : Json();
  };
  return {{"rail", job.rails[standing.rail]},
          {"role", kRoleNames.at(static_cast<std::size_t>(standing.role))},
          {"steps", standing.steps},
          {"bytes", standing.bytes},
          {"bps", standing.bps},
          {"of_siblings", standing.of_siblings},
          {"of_peers", compared(standing.of_peers)},
          {"start_lag_ns", compared(standing.start_lag_ns)},
          {"end_lag_ns", compared(standing.end_lag_ns)},
          {"late_steps", compared(standing.late_steps)},
          {"slow_steps", compared(standing.slow_steps)}};
}

Json delay_json(const analysis::Finding& finding, const analysis::Report& report) {
  if (!finding.delay) return {};
  const steps::Delay& delay = report.job.delays[*finding.delay];
  return lag_json(report.ports[delay.ports.front()].info, delay,
                  {{"scope", kDelayScopeNames.at(static_cast<std::size_t>(delay.scope))},
                   {"like_clock_offset", delay.like_clock_offset},
                   {"cost_ns", delay.cost_ns},
                   {"cost", delay.cost},
                   {"steps", json::array(delay.steps)}});
}

}  // namespace rdmascope::explain

#include "engine/sim/scenario.h"

#include <array>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/sim/random.h"

namespace rdmascope::sim {
namespace {

constexpr std::uint64_t kGigabit = 1'000'000'000;
constexpr Nanos kLongestRun = 3600 * kSecond;

void require(bool holds, const char* complaint) {
  if (!holds) throw UsageError(complaint);
}

void check_period(Nanos period) {
  require(period >= kMicrosecond && period <= 10 * kSecond, "the period must be from 1us to 10s");
}

}  // namespace

std::span<const Scenario> scenarios() {
  using enum Disturbance;
  static const std::vector<Scenario> kScenarios{
      {"healthy", "Bursts of collective traffic, and no congestion"},
      {"incast", "Many senders converge on one receiver", {converge}},
      {"fabric_congestion", "Flows to different receivers collide on a trunk", {collide}},
      {"sender_throttled", "An incast seen from its senders only", {converge}, 4, {1, 2, 3}},
      {"cc_ignored", "An incast whose senders ignore CNPs", {converge_ignoring}},
      {"slow_receiver", "A host drains its NIC too slowly, and the NIC sends pauses", {drain_slowly}},
      {"pfc_victim", "Flows collide on a trunk that does not mark, so PFC holds them back", {collide_unmarked}},
      {"receiver_not_ready", "An application posts receive buffers too slowly", {post_buffers_slowly}},
      {"loss", "A link drops packets", {drop_packets}},
      {"credit_stall", "An incast on InfiniBand", {converge}, 4, {0, 1, 2, 3}, Nic::infiniband},
      {"unknown", "Marks at a port that has no traffic counters", {converge}, 4, {0}, Nic::roce_without_traffic},
      {"mixed",
       "Every RoCE scenario in turn, among six hosts",
       {converge, drain_slowly, collide, drop_packets, collide_unmarked, post_buffers_slowly, converge_ignoring},
       6,
       {0, 1, 2, 3, 4, 5}},
  };
  return kScenarios;
}

const Scenario& find_scenario(std::string_view name) {
  std::vector<std::string> names;
  for (const Scenario& scenario : scenarios()) {
    if (scenario.name == name) return scenario;
    names.emplace_back(scenario.name);
  }
  throw UsageError("scenario", name,
                   "there is no scenario '" + printable(name) + "'; the scenarios are " + join(names));
}

Nanos Settings::spacing() const { return std::max(spacing_ns, 50 * period_ns); }

void Settings::change_period(Nanos period) {
  check_period(period);
  const auto scaled = [](Nanos length, Nanos to, Nanos from) {
    return static_cast<Nanos>(static_cast<double>(length) / static_cast<double>(from) * static_cast<double>(to));
  };
  const Nanos old_spacing = spacing();
  jitter_ns = scaled(jitter_ns, period, period_ns);
  period_ns = period;
  if (spacing() != old_spacing) duration_ns = std::min(scaled(duration_ns, spacing(), old_spacing), kLongestRun);
}

void Settings::check() const {
  require(rate_bps >= 10 * kGigabit && rate_bps <= 1600 * kGigabit, "the line rate must be from 10G to 1600G");
  require(fan_in >= 2 && fan_in <= 64, "the fan-in must be from 2 to 64");
  check_period(period_ns);
  require(jitter_ns >= 0 && jitter_ns < period_ns, "the jitter must be less than the period");
  require(duration_ns >= 2 * period_ns && duration_ns <= kLongestRun,
          "the duration must be from two periods to an hour");
}

Settings varied_settings(std::string_view scenario, std::uint64_t seed) {
  constexpr std::array kGigabits{25, 40, 50, 100, 200, 400};
  constexpr std::array kFanIns{2, 3, 4, 6, 8, 12, 16, 32};
  constexpr std::array kPeriodsUs{10, 20, 50, 100, 200, 500, 1000};
  Random random(seed, Random::Use::variety);
  const auto pick = [&](const auto& choices) { return choices[random.below(choices.size())]; };

  Settings settings{.scenario = std::string(scenario), .seed = seed};
  settings.rate_bps = pick(kGigabits) * kGigabit;
  settings.fan_in = pick(kFanIns);
  settings.period_ns = pick(kPeriodsUs) * kMicrosecond;
  settings.jitter_ns = random.time_between(0, settings.period_ns / 2);
  const auto rounds = static_cast<Nanos>(std::max<std::size_t>(2, find_scenario(scenario).disturbances.size()));
  settings.duration_ns = random.time_between(rounds * settings.spacing_ns, (rounds + 2) * settings.spacing_ns);
  return settings;
}

}  // namespace rdmascope::sim

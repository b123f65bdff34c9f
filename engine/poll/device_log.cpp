#include "engine/poll/device_log.h"

#include <fmt/core.h>

#include <map>

#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::poll {
namespace {

constexpr std::size_t kMostRemembered = 4096;
constexpr std::size_t kMostNamed = 6;

}  // namespace

void DeviceLog::warn(const std::string& message) {
  if (said_.size() == kMostRemembered) said_.clear();
  if (said_.insert(message).second) log::warn(message);
}

void DeviceLog::report_refusals(const Device& device, const std::vector<plan::SourceSurvey>& surveys,
                                const plan::Request& request) {
  for (const auto& [source, survey] : surveys) {
    for (const Refusal& refusal : survey.refusals) {
      if (refusal.routine && !request.names_source(source)) continue;
      const std::string port = refusal.port ? "/" + std::to_string(*refusal.port) : "";
      warn(fmt::format("{}{}: {}: {}", device.name, port, source, refusal.reason));
    }
  }
}

void DeviceLog::report_period(const StreamEntry& entry, double firmware_share, Nanos now) {
  constexpr double kLargeChange = 1.5;
  if (entry.plan->period_asked) report_asked_period(entry, firmware_share);
  if (entry.plan->priority != plan::Priority::fast || entry.plan->burden != Burden::firmware) return;
  const Pace pace = entry.stream->pace();
  const std::string& name = entry.plan->schema.name;
  const auto [found, is_new] = periods_.try_emplace(name, Logged{pace.period_ns, {2 * kSecond, 600 * kSecond}});
  Logged& logged = found->second;
  const double ratio = static_cast<double>(pace.period_ns) / static_cast<double>(logged.period_ns);
  if (!is_new && (std::max(ratio, 1 / ratio) < kLargeChange || !logged.backoff.may_try(now))) return;
  logged.period_ns = pace.period_ns;
  logged.backoff.fail(now);
  if (is_new) return;
  log::info(fmt::format("{}: now every {}{}; a read takes {}", name, format_duration(pace.period_ns),
                        plan::explain_limit(pace.limit, firmware_share), format_duration(pace.read_cost_ns)));
}

void DeviceLog::report_asked_period(const StreamEntry& entry, double firmware_share) {
  const Schema& schema = entry.plan->schema;
  const Pace pace = entry.stream->pace();
  const Nanos asked = schema.period_ns;
  const Nanos honest =
      plan::shortest_honest_period(entry.plan->burden, pace.read_cost_ns, schema.refresh_ns(), firmware_share);
  if (asked >= honest && asked == pace.period_ns) return;
  if (!said_.insert("period of " + schema.name).second) return;

  const std::string cost = format_duration(pace.read_cost_ns);
  if (pace.period_ns != asked) {
    log::warn(
        fmt::format("{}: a read takes {}, so a period of {} would keep the device too busy; reading every {} "
                    "instead. Choose fewer --counters, raise --firmware-share, or insist with --source {}",
                    schema.name, cost, format_duration(asked), format_duration(pace.period_ns), schema.source));
    return;
  }
  const std::string why = honest == schema.refresh_ns()
                              ? fmt::format("its values refresh only every {}", format_duration(honest))
                              : fmt::format("a read takes {}", cost);
  log::warn(
      fmt::format("{}: a period of {} is too short for this source, since {}; the minimum useful "
                  "period is {}",
                  schema.name, format_duration(asked), why, format_duration(honest)));
}

void DeviceLog::report_faults(Stream& stream) {
  Stream::Health& health = stream.health();
  const Schema& schema = stream.schema();
  if (const ReadResult failure = health.last_failure.exchange({}, std::memory_order_relaxed);
      failure.outcome != Outcome::complete) {
    warn(schema.name + ": " + stream.driver().explain(failure));
  }
  if (!health.has_counter_errors.exchange(false, std::memory_order_acquire)) return;
  std::map<int, std::vector<std::string>> names_by_error;
  for (std::size_t i = 0; i < schema.counters.size(); ++i) {
    const int error = health.counter_errors[i].load(std::memory_order_relaxed);
    if (error != 0 && said_.insert(schema.name + " " + schema.counters[i].name).second) {
      names_by_error[error].push_back(schema.counters[i].name);
    }
  }
  for (auto& [error, names] : names_by_error) {
    const std::string more = names.size() > kMostNamed ? fmt::format(" and {} more", names.size() - kMostNamed) : "";
    names.resize(std::min(names.size(), kMostNamed));
    const ReadResult failure{.outcome = Outcome::partial, .error = static_cast<std::uint16_t>(error)};
    log::warn(fmt::format("{}: cannot read {}{}, shown as missing: {}", schema.name, join(names), more,
                          stream.driver().explain(failure)));
  }
}

}  // namespace rdmascope::poll

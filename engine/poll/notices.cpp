#include "engine/poll/notices.h"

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

void Notices::warn(const std::string& message) {
  if (said_.size() == kMostRemembered) said_.clear();
  if (said_.insert(message).second) log::warn(message);
}

void Notices::report_refusals(const Device& device, const std::vector<plan::SourceSurvey>& surveys,
                              const plan::Request& request) {
  for (const auto& [source, survey] : surveys) {
    for (const Refusal& refusal : survey.refusals) {
      if (refusal.routine && !request.names_source(source)) continue;
      const std::string port = refusal.port ? "/" + std::to_string(*refusal.port) : "";
      warn(fmt::format("{}{}: {}: {}", device.name, port, source, refusal.reason));
    }
  }
}

void Notices::report_period(const Running& running) {
  const Schema& schema = running.stream->schema();
  const Nanos asked = running.plan->schema.period_ns;
  if (!running.plan->period_asked) return;
  const Nanos honest = plan::shortest_honest_period(running.plan->burden, schema.read_cost_ns, schema.refresh_ns());
  if (asked >= honest && asked == schema.period_ns) return;
  if (!said_.insert("period of " + schema.name).second) return;

  const std::string cost = format_duration(schema.read_cost_ns);
  if (schema.period_ns != asked) {
    log::warn(
        fmt::format("{}: a read takes {}, so a period of {} would keep the device too busy; reading every {} "
                    "instead. Choose fewer --counters, or insist with --source {}",
                    schema.name, cost, format_duration(asked), format_duration(schema.period_ns), schema.source));
    return;
  }
  const std::string why = honest == schema.refresh_ns()
                              ? fmt::format("its values refresh only every {}", format_duration(honest))
                              : fmt::format("a read takes {}", cost);
  log::warn(
      fmt::format("{}: a period of {} is shorter than this source can honour, since {}; the shortest honest "
                  "period is {}",
                  schema.name, format_duration(asked), why, format_duration(honest)));
}

void Notices::report_faults(Stream& stream) {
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

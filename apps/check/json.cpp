
#include "engine/json/json.h"
#include "apps/check/verdict.h"
#include "apps/explain/health_text.h"
#include "apps/explain/report_json.h"

namespace rdmascope::check {
namespace {

using namespace analysis;
using namespace json;

Json totals_json(const PortSummary& port) {
  Json totals = Json::object();
  const auto add = [&](std::string_view role, std::optional<double> growth) {
    const auto total = port.info.readings.total(role);
    if (total)
      totals.emplace(role, Json{{"total", total->amount}, {"growth", growth}, {"saturated", total->saturated}});
  };
  for (const SignalDef& def : kSignals) {
    for (const std::string_view role : def.roles) {
      const bool judged = port.info.signals[def.signal].role == role;
      if (def.topic != Topic::traffic) add(role, judged ? port.totals[def.signal].value() : std::nullopt);
    }
  }
  const rate::ReadingTally readings = readings_of(port.info);
  add("corrected_bits", readings.bit_error_rate() ? std::optional(readings.corrected_bits) : std::nullopt);
  return totals;
}

Json port_verdict_json(const Verdict& verdict, const PortVerdict& port) {
  const PortSummary& summary = verdict.report.ports[port.id];
  const PortInfo& info = summary.info;
  const std::string_view word = verdict.fails(port.severity) ? "fail" : port.blind ? "unchecked" : "pass";
  Json members{{"verdict", word}, {"findings", array(port.kinds, [](Cause kind) { return to_string(kind); })}};
  members.update(explain::health_members(info));
  members.emplace("totals", totals_json(summary));
  members.emplace("unchecked", array(port.unchecked));
  return explain::about_port(info, members);
}

}  // namespace

std::string to_json(const Verdict& verdict) {
  const Report& report = verdict.report;
  const auto finding = [&](const Finding& one) { return explain::finding_json(one, report); };
  const auto port = [&](const PortVerdict& one) { return port_verdict_json(verdict, one); };
  const Json members{{"passed", verdict.passed()},
                     {"summary", summary_of(verdict)},
                     {"simulated", report.simulated},
                     {"start_ns", report.start_ns},
                     {"end_ns", report.end_ns},
                     {"ports_up", verdict.ports_up},
                     {"findings", array(report.findings, finding)},
                     {"ports", array(verdict.ports, port)},
                     {"failures", array(verdict.failures)}};
  return Document().add(members).finish();
}

}  // namespace rdmascope::check

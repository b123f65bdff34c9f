#include "apps/explain/json.h"

#include "apps/check/verdict.h"
#include "apps/explain/health_text.h"
#include "apps/explain/report_json.h"

namespace rdmascope::check {
namespace {

using namespace analysis;
using namespace explain::json;

Json totals_json(const PortSummary& port) {
  Members totals;
  const auto add = [&](std::string_view role, std::optional<double> growth) {
    const auto total = port.info.readings.total(role);
    if (total)
      totals.emplace_back(role,
                          object({{"total", total->amount}, {"growth", growth}, {"saturated", total->saturated}}));
  };
  for (const SignalDef& def : kSignals) {
    for (const std::string_view role : def.roles) {
      const bool judged = port.info.signals[def.signal].role == role;
      if (def.topic != Topic::traffic) add(role, judged ? port.totals[def.signal].value() : std::nullopt);
    }
  }
  const rate::ReadingTally readings = readings_of(port.info);
  add("corrected_bits", readings.bit_error_rate() ? std::optional(readings.corrected_bits) : std::nullopt);
  return object(totals);
}

Json port_verdict_json(const Verdict& verdict, const PortVerdict& port) {
  const PortSummary& summary = verdict.report.ports[port.id];
  const PortInfo& info = summary.info;
  const std::string_view word = verdict.fails(port.severity) ? "fail" : port.blind ? "unchecked" : "pass";
  Members members{{"verdict", word}, {"findings", array(port.kinds, [](Cause kind) { return to_string(kind); })}};
  std::ranges::move(explain::health_members(info), std::back_inserter(members));
  members.emplace_back("totals", totals_json(summary));
  members.emplace_back("unchecked", array(port.unchecked));
  return explain::about_port(info, members);
}

}  // namespace

std::string to_json(const Verdict& verdict) {
  const Report& report = verdict.report;
  const auto finding = [&](const Finding& one) { return explain::finding_json(one, report); };
  const auto port = [&](const PortVerdict& one) { return port_verdict_json(verdict, one); };
  const Members members{{"passed", verdict.passed()},
                        {"summary", summary_of(verdict)},
                        {"simulated", report.simulated},
                        {"start_ns", report.start_ns},
                        {"end_ns", report.end_ns},
                        {"ports_up", verdict.ports_up},
                        {"findings", array(report.findings, finding, ",\n  ")},
                        {"ports", array(verdict.ports, port, ",\n  ")},
                        {"failures", array(verdict.failures)}};
  return object(members, ",\n ").text + '\n';
}

}  // namespace rdmascope::check

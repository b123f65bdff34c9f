#include "apps/check/verdict.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "apps/explain/words.h"
#include "engine/analysis/health.h"
#include "engine/analysis/siblings.h"

namespace rdmascope::check {
namespace {

using namespace analysis;

/// Congestion and loss come and go with the job that runs, and say nothing of the next one.
constexpr std::array kHealthKinds{Cause::link_down,     Cause::link_flap,   Cause::link_errors,    Cause::link_degraded,
                                  Cause::pcie_degraded, Cause::overheating, Cause::config_mismatch};

bool has_rate(const PortSummary& port, Signal signal) { return port.totals[signal].value().has_value(); }
bool has_setting(const PortSummary& port, const char* key) { return port.info.settings.contains(key); }
bool has_no_fec(const PortSummary& port) { return setting_text(port.info.settings, "fec") == "off"; }

/// Something that is checked, and whether a port has what that takes.
struct Check {
  std::string_view name;
  bool (*made)(const PortSummary&);
  bool ethernet_only = false;
};

constexpr auto kChecks = std::to_array<Check>({
    {"link state", [](const PortSummary& port) { return port.info.state != rate::LinkState::unknown; }},
    {"link flaps", [](const PortSummary& port) { return has_rate(port, Signal::link_down); }},
    {"CRC errors", [](const PortSummary& port) { return has_rate(port, Signal::rx_error); }},
    {"symbol errors", [](const PortSummary& port) { return has_rate(port, Signal::symbol_error); }},
    {"FEC errors",
     [](const PortSummary& port) { return has_rate(port, Signal::fec_uncorrectable) || has_no_fec(port); }},
    {"bit error rate", [](const PortSummary& port) { return readings_of(port.info).bit_error_rate().has_value(); }},
    {"PCIe link", [](const PortSummary& port) { return pcie_state_of(port.info) != PcieState::unknown; }},
    {"PCIe stalls", [](const PortSummary& port) { return pcie_stall_share(port.info).has_value(); }},
    {"module temperature",
     [](const PortSummary& port) { return temperature_of(port.info, rate::Gauge::module_temperature).has_value(); }},
    {"firmware", [](const PortSummary& port) { return has_setting(port, "fw_ver"); }},
    {"MTU", [](const PortSummary& port) { return has_setting(port, "mtu"); }, true},
    {"PFC", [](const PortSummary& port) { return has_setting(port, "pfc"); }, true},
    {"trust", [](const PortSummary& port) { return has_setting(port, "trust"); }, true},
    {"DSCP mapping", [](const PortSummary& port) { return has_setting(port, "dscp"); }, true},
    {"DCQCN settings", [](const PortSummary& port) { return has_setting(port, "dcqcn.rp_time_reset"); }, true},
});

std::vector<std::string> unchecked_of(const PortSummary& port, std::size_t siblings) {
  std::vector<std::string> unchecked;
  if (port.info.state == rate::LinkState::down) return unchecked;
  for (const Check& check : kChecks) {
    const bool applies = !check.ethernet_only || port.info.link_layer != LinkLayer::infiniband;
    if (applies && !check.made(port)) unchecked.emplace_back(check.name);
  }
  if (siblings < 2) unchecked.emplace_back("likeness to other rails");
  return unchecked;
}

/// A representor, or the counters of a whole device, are no port that a job could use.
bool is_usable(const PortInfo& info) { return info.port && setting_text(info.settings, "function") != "representor"; }

/// A virtual function is left out beside its physical one, or a few of them would stand in for a missing card. In
/// switchdev mode the physical one reads as down while its link is up.
std::size_t count_ports_up(const Report& report) {
  std::set<std::string> physical_links;
  for (const PortSummary& port : report.ports) {
    if (port.info.port && !port.info.settings.contains("function")) physical_links.insert(port.info.link);
  }
  physical_links.erase("");
  return std::ranges::count_if(report.ports, [&](const PortSummary& port) {
    const PortInfo& info = port.info;
    const bool up = info.state == rate::LinkState::active || info.state == rate::LinkState::unknown;
    if (!is_usable(info)) return false;
    return info.settings.contains("function") ? up && !physical_links.contains(info.link) : up || info.link_active;
  });
}

}  // namespace

bool Verdict::unfit() const {
  const auto failing = [&](const Finding& finding) { return fails(finding.severity); };
  return ports_up < criteria.min_ports || std::ranges::any_of(report.findings, failing);
}

Verdict judge(Report report, std::vector<std::string> failures, const Criteria& criteria) {
  std::erase_if(report.findings, [](const Finding& one) { return std::ranges::count(kHealthKinds, one.kind) == 0; });
  Verdict verdict{.criteria = criteria, .failures = std::move(failures)};
  std::map<std::string, std::size_t> siblings;
  for (const PortSummary& port : report.ports) ++siblings[sibling_key(port.info)];
  siblings[""] = 0;

  for (const PortSummary& port : report.ports) {
    const PortInfo& info = port.info;
    const bool state_unknown = info.state == rate::LinkState::unknown;
    const bool silent = std::ranges::any_of(
        verdict.failures, [&](const std::string& failure) { return failure.starts_with(info.device + ":"); });
    verdict.ports.push_back({.id = info.id,
                             .unchecked = unchecked_of(port, siblings[sibling_key(info)]),
                             .blind = silent || (state_unknown && !has_rate(port, Signal::rx_error))});
  }
  for (const Finding& finding : report.findings) {
    for (const PortId id : finding.ports) {
      verdict.ports[id].severity = std::max(verdict.ports[id].severity, std::optional(finding.severity));
      verdict.ports[id].kinds.push_back(finding.kind);
    }
  }
  std::erase_if(verdict.ports,
                [&](const PortVerdict& port) { return !is_usable(report.ports[port.id].info) && !port.severity; });
  verdict.ports_up = count_ports_up(report);
  std::ranges::sort(verdict.ports, [&](const PortVerdict& one, const PortVerdict& other) {
    return ::strverscmp(report.ports[one.id].info.name.c_str(), report.ports[other.id].info.name.c_str()) < 0;
  });
  verdict.report = std::move(report);
  return verdict;
}

std::string summary_of(const Verdict& verdict) {
  using explain::plural;
  const std::string up = plural(verdict.ports_up, "port") + " up";
  std::vector<std::string> reasons;
  for (const Finding& finding : verdict.report.findings) {
    if (!verdict.fails(finding.severity)) continue;
    for (const PortId id : finding.ports)
      reasons.push_back(std::string(to_string(finding.kind)) + " on " + verdict.report.ports[id].info.name);
  }
  if (verdict.ports_up < verdict.criteria.min_ports) {
    reasons.insert(reasons.begin(), up + ", of at least " + std::to_string(verdict.criteria.min_ports) + " needed");
  }
  if (!reasons.empty()) return "FAIL: " + explain::some_of(reasons) + ".";
  if (!verdict.failures.empty()) return "UNKNOWN: " + verdict.failures.front() + ".";
  const bool whole = std::ranges::all_of(verdict.ports, [](const PortVerdict& port) { return port.unchecked.empty(); });
  const std::size_t lesser = verdict.report.findings.size();
  return "PASS: " + up + ", and " + (lesser == 0 ? "no fault" : plural(lesser, "minor finding")) +
         (whole ? "." : " in what could be checked.");
}

}  // namespace rdmascope::check

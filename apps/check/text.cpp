#include "engine/base/text.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "apps/check/verdict.h"
#include "apps/explain/health_text.h"
#include "apps/explain/layout.h"

namespace rdmascope::check {
namespace {

using namespace analysis;
using namespace explain;

std::string verdict_cell(const Verdict& verdict, const PortVerdict& port) {
  std::vector<std::string> kinds;
  for (const Cause kind : port.kinds) kinds.emplace_back(to_string(kind));
  if (!port.severity) return port.blind ? "unchecked" : "ok";
  if (!verdict.fails(port.severity) && is_uncabled(verdict.report.ports[port.id].info)) return "never up";
  return fmt::format("{}: {}", verdict.fails(port.severity) ? "FAIL" : to_string(*port.severity), join(kinds));
}

std::vector<std::string> port_row(const Verdict& verdict, const PortVerdict& port) {
  const PortInfo& info = verdict.report.ports[port.id].info;
  const auto setting = [&](const char* key) { return setting_text(info.settings, key); };
  const auto pcie = PcieLink::from(info.settings, PcieLink::Of::now);
  const auto errors = readings_of(info).bit_error_rate();
  const auto module = temperature_of(info, rate::Gauge::module_temperature);
  const bool has_rate = info.rate_bps != 0 && info.state != rate::LinkState::down;
  std::vector<std::string> row{info.name,
                               std::string(state_name(info.state)),
                               has_rate ? format_bps(static_cast<double>(info.rate_bps)) : "",
                               pcie ? format_pcie(*pcie) : "",
                               setting("fw_ver"),
                               setting("mtu"),
                               setting("pfc"),
                               errors ? format_error_rate(*errors) : "",
                               module ? fmt::format("{:.0f} C", std::floor(module->peak)) : "",
                               verdict_cell(verdict, port)};
  std::ranges::replace(row, std::string(), std::string("-"));
  return row;
}

/// A paragraph for each different text, with the ports that have it.
std::string by_ports(const Verdict& verdict, std::string_view title, auto text_of) {
  std::vector<std::string> texts;
  std::map<std::string, std::vector<std::string>> ports;
  for (const PortVerdict& port : verdict.ports) {
    const std::string text = text_of(port);
    if (text.empty()) continue;
    if (ports[text].empty()) texts.push_back(text);
    ports[text].push_back(verdict.report.ports[port.id].info.name);
  }
  std::string lines = texts.empty() ? "" : fmt::format("\n{}\n", title);
  for (const std::string& text : texts) {
    const bool all = ports[text].size() == verdict.ports.size() && verdict.ports.size() > 1;
    lines += paragraph("  - ", (all ? "All ports" : listed(ports[text])) + ": " + text + ".");
  }
  return lines;
}

std::string old_errors_of(const PortSummary& port) {
  std::vector<std::string> totals;
  for (const SignalDef& def : kSignals) {
    const auto total = port.info.readings.total(def.roles[0]);
    if ((def.topic != Topic::link_error && def.topic != Topic::flap) || !total) continue;
    const double old = std::round(total->amount - port.totals[def.signal].amount);
    if (old > 0) totals.push_back(amount_in_words(def.signal, old) + (total->saturated ? " (counter maxed)" : ""));
  }
  return join(totals);
}

}  // namespace

std::string to_text(const Verdict& verdict) {
  const Report& report = verdict.report;
  std::vector<std::vector<std::string>> rows{
      {"PORT", "STATE", "RATE", "PCIE", "FIRMWARE", "MTU", "PFC", "BER", "MODULE", "VERDICT"}};
  for (const PortVerdict& port : verdict.ports) rows.push_back(port_row(verdict, port));
  std::string text = table("", "llrllrlrrl", rows);
  text.erase(0, text.find_first_not_of('\n'));
  text += findings_to_text(report);
  text += by_ports(verdict, "Counted before this check",
                   [&](const PortVerdict& port) { return old_errors_of(report.ports[port.id]); });
  text += by_ports(verdict, "Not checked", [](const PortVerdict& port) { return join(port.unchecked); });
  if (!verdict.failures.empty()) text += "\nNo answer\n";
  for (const std::string& failure : verdict.failures) text += paragraph("  - ", failure + ".");
  return text + "\n" + (report.simulated ? "SIMULATED DATA. " : "") + printable(summary_of(verdict)) + "\n";
}

}  // namespace rdmascope::check

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "apps/doctor/like_ports.h"
#include "apps/doctor/render.h"
#include "engine/base/counted.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::doctor {
namespace {

constexpr std::string_view kRow = "  {:<11} {:<10} {:<10} {:<10} {:<22} {}\n";

/// A paragraph under a source's row, wrapped to 100 columns.
std::string note(std::string_view lead, const std::string& text) {
  constexpr std::size_t kWidth = 100;
  std::string lines;
  std::string line = fmt::format("  {:<11}", printable(lead));
  for (const std::string& word : split(printable(text), ' ')) {
    if (line.size() + 1 + word.size() > kWidth && line.size() > 14) {
      lines += line + "\n";
      line.assign(13, ' ');
    }
    line += " " + word;
  }
  return lines + line + "\n";
}

std::string describe(const SourceFinding& source) {
  const std::string name = source.source + (source.label.empty() ? "" : "." + source.label);
  if (!source.usable) return note(name, "not usable: " + join(source.problems, ". "));
  const std::string refresh = (source.refresh_ns == 0 ? "every read" : format_duration(source.refresh_ns)) +
                              (source.refresh_measured ? ", measured" : ", documented");
  std::string text = fmt::format(kRow, printable(name), fmt::format("{} of {}", source.chosen, source.counters),
                                 format_duration(source.median_read_ns), format_duration(source.p99_read_ns), refresh,
                                 format_duration(source.shortest_period_ns));
  for (const std::string& problem : source.problems) text += note("", problem);
  if (!source.stuck.empty()) {
    text += note("", "stuck at their maximum until someone resets them (perfquery -R): " + join(source.stuck));
  }
  if (!source.unreadable.empty()) text += note("", "unreadable: " + join(source.unreadable));
  return text;
}

std::string describe(const std::vector<Comparison>& comparisons) {
  std::map<std::string, std::vector<Comparison>> by_pair;
  for (const Comparison& comparison : comparisons) {
    by_pair[comparison.source + " against " + comparison.reference].push_back(comparison);
  }
  std::string text;
  for (const auto& [pair, own] : by_pair) {
    const auto idle = std::ranges::count_if(own, &Comparison::idle);
    const auto agreeing = std::ranges::count_if(own, &Comparison::agrees);
    if (idle == std::ssize(own)) {
      text += fmt::format("  {}: none of {} counters moved; run it again under traffic\n", pair, idle);
      continue;
    }
    text += fmt::format("  {}: {} agree, {} differ, {} did not move\n", pair, agreeing - idle,
                        std::ssize(own) - agreeing, idle);
    for (const Comparison& each : own) {
      if (each.agrees()) continue;
      text += note("", fmt::format("DIFFERS: {} grew by {} in {}, but by {} to {} in {}", each.counter, each.growth,
                                   each.source, each.least, each.most, each.reference));
    }
  }
  return text;
}

std::string heading(const LikePorts& block) {
  const Device& device = *block.device;
  const PortFinding& finding = block.sum;
  std::vector<std::string> facts;
  if (device.simulated) facts.emplace_back("SIMULATED");
  if (!device.driver.empty() && !finding.remote_lid) facts.push_back(device.driver);
  if (!finding.port) facts.emplace_back("device-wide counters");
  if (finding.link_layer != LinkLayer::unknown) facts.emplace_back(to_string(finding.link_layer));
  if (finding.rate_bps != 0) facts.push_back(format_si(static_cast<double>(finding.rate_bps), "b/s"));
  const std::string about = facts.empty() ? "" : " (" + join(facts) + ")";
  if (block.names.size() == 1) return printable(finding.name + about) + "\n";
  return printable(fmt::format("{} similar ports{}; times are the worst among them", block.names.size(), about)) +
         "\n" + note("ports", join(block.names));
}

std::string describe(const LikePorts& block) {
  const PortFinding& port = block.sum;
  std::string text = heading(block);
  if (port.sources.empty()) return text + "  no source applies to this port\n";
  if (std::ranges::any_of(port.sources, &SourceFinding::usable)) {
    text += fmt::format(kRow, "source", "counters", "read", "read p99", "refresh", "minimum useful period");
  }
  for (const SourceFinding& source : port.sources) text += describe(source);
  for (const StreamFinding& stream : port.streams) {
    text += fmt::format("  {:<11} {}: {} every {}{}\n", &stream == port.streams.data() ? "run reads" : "",
                        printable(stream.name), counted(stream.counters, "counter"),
                        format_duration(stream.pace.period_ns), stream.why);
  }
  if (!port.frozen.empty()) {
    text +=
        note("FROZEN", join(port.frozen) +
                           " did not move under traffic. The driver has stopped refreshing them, and its congestion "
                           "and error counters are as stale; see the kernel's log, and reload the driver");
  }
  if (port.pause_resolution) {
    text += fmt::format("  pause frames by priority: through {}, at a resolution of {}\n",
                        port.pause_resolution->second, format_duration(port.pause_resolution->first));
  }
  return text + describe(port.comparisons);
}

}  // namespace

std::string as_text(std::span<const DeviceFinding> findings) {
  std::vector<std::string> paragraphs;
  for (const auto& [device, failure, ports] : findings) {
    if (ports.empty())
      paragraphs.push_back(printable(device.name + ": " + (failure.empty() ? "it has no ports" : failure)) + "\n");
  }
  for (const LikePorts& block : group_like_ports(findings)) paragraphs.push_back(describe(block));
  return join(paragraphs, "\n");
}

}  // namespace rdmascope::doctor

#include "engine/base/text.h"

#include <fmt/core.h>

#include "apps/explain/triggers.h"
#include "apps/explain/words.h"
#include "apps/info/settings.h"
#include "engine/base/quantity.h"

namespace rdmascope::info {
namespace {

using explain::plural;

std::string line(std::string_view text) { return printable(text) + '\n'; }

std::string frames_in_words(const Extent& extent) {
  return plural(extent.frames, "sample") +
         (extent.lost == 0 ? "" : ", " + explain::with_commas(static_cast<double>(extent.lost)) + " lost");
}

std::string time_in_words(const Extent& extent) {
  if (extent.frames == 0) return "no samples";
  return format_duration(extent.last_ns - extent.first_ns) + " from " + explain::format_time(extent.first_ns);
}

std::string clock_in_words(const std::optional<capture::HostClock>& clock) {
  if (!clock) return "";
  if (!clock->synchronised) return "; clock not synchronised";
  const std::optional<Nanos> error = clock->estimated_error_ns ? clock->estimated_error_ns : clock->max_error_ns;
  return error ? "; clock within " + format_duration(*error) : "";
}

std::string port_lines(const std::string& name, const PortEntry& port) {
  const Schema& schema = port.schema();
  std::vector<std::string> facts;
  if (schema.link_layer != LinkLayer::unknown) facts.emplace_back(to_string(schema.link_layer));
  facts.push_back(schema.rate_bps == 0 ? "rate unknown" : explain::format_bps(static_cast<double>(schema.rate_bps)));
  if (!schema.driver.empty()) facts.push_back("driver " + schema.driver);
  std::string text = line(fmt::format("  {}: {}", name, join(facts))) + SettingsHistory(port).text();
  for (const auto& [stream_name, stream] : port.streams) {
    const Nanos period = stream.schema.period_ns;
    text += line(fmt::format("    {}: {}{}, {}", stream_name.substr(stream_name.rfind('/') + 1),
                             plural(stream.schema.counters.size(), "counter"),
                             period == 0 ? "" : " every " + format_duration(period), frames_in_words(stream.extent)));
  }
  return text;
}

}  // namespace

std::string to_text(const Summary& summary) {
  std::size_t ports = 0;
  std::string hosts;
  for (const auto& [name, host] : summary.hosts) {
    ports += host.ports.size();
    hosts += '\n' + line(fmt::format("{}: {}{}", name.empty() ? "A host without a name" : "Host " + name,
                                     time_in_words(host.extent()), clock_in_words(host.clock)));
    for (const auto& [port_name, port] : host.ports) hosts += port_lines(port_name, port);
  }

  std::string text = line(fmt::format("{}{}, {} and {}: {}.", summary.simulated ? "SIMULATED DATA. " : "",
                                      plural(summary.hosts.size(), "host"), plural(ports, "port"),
                                      plural(summary.triggers.size(), "trigger"), time_in_words(summary.extent)));
  if (!summary.triggers.empty()) text += "\nTriggers\n";
  for (const capture::Event& event : summary.triggers) text += line("  " + explain::describe_trigger(event));
  text += hosts + "\nFiles\n";
  for (const FileEntry& file : summary.files) {
    text += line(fmt::format("  {}: {}{}", file.path, time_in_words(file.extent),
                             file.extent.frames == 0 ? "" : ", " + frames_in_words(file.extent)));
    for (const std::string& warning : file.warnings) text += line("    warning: " + warning);
  }
  return text;
}

}  // namespace rdmascope::info

#include "apps/explain/json.h"

#include "apps/explain/report_json.h"
#include "apps/explain/triggers.h"
#include "apps/info/settings.h"

namespace rdmascope::info {
namespace {

using namespace explain::json;

/// Null for 0 and for "", which stand for unknown.
template <class T>
Json known(const T& value) {
  return value == T{} ? Json() : Json(value);
}

Members with_extent(Members members, const Extent& extent) {
  members.insert(members.end(), {{"start_ns", extent.frames == 0 ? Json() : Json(extent.first_ns)},
                                 {"end_ns", extent.frames == 0 ? Json() : Json(extent.last_ns)},
                                 {"frames", extent.frames},
                                 {"lost", extent.lost}});
  return members;
}

Json stream_json(const std::pair<const std::string, StreamEntry>& entry) {
  const Schema& schema = entry.second.schema;
  return object(with_extent({{"stream", schema.name},
                             {"source", known(schema.source)},
                             {"counters", schema.counters.size()},
                             {"period_ns", known(schema.period_ns)}},
                            entry.second.extent));
}

Json port_json(const PortEntry* port) {
  const Schema& schema = port->schema();
  const SettingsHistory settings(*port);
  return object(with_extent(
      {{"host", schema.host},
       {"device", schema.device},
       {"port", schema.port},
       {"port_name", schema.port_name()},
       {"driver", known(schema.driver)},
       {"link_layer", schema.link_layer == LinkLayer::unknown ? Json() : Json(to_string(schema.link_layer))},
       {"rate_bps", known(schema.rate_bps)},
       {"simulated", schema.simulated},
       {"settings", explain::settings_json(settings.latest)},
       {"setting_changes", settings.changes_json()},
       {"streams", array(port->streams, stream_json)}},
      port->extent()));
}

Json host_json(const std::pair<const std::string, HostEntry>& entry) {
  const std::optional<capture::HostClock>& clock = entry.second.clock;
  return object(with_extent({{"host", entry.first},
                             {"clock", !clock ? Json()
                                              : object({{"source", known(clock->source)},
                                                        {"synchronised", clock->synchronised},
                                                        {"estimated_error_ns", clock->estimated_error_ns},
                                                        {"max_error_ns", clock->max_error_ns}})}},
                            entry.second.extent()));
}

Json file_json(const FileEntry& file) {
  return object(
      with_extent({{"path", file.path}, {"complete", file.complete}, {"warnings", array(file.warnings)}}, file.extent));
}

}  // namespace

std::string to_json(const Summary& summary) {
  std::vector<const PortEntry*> ports;
  for (const auto& [name, host] : summary.hosts) {
    for (const auto& [port_name, port] : host.ports) ports.push_back(&port);
  }
  Members members = with_extent({{"simulated", summary.simulated}}, summary.extent);
  members.emplace_back("triggers", array(summary.triggers, explain::trigger_json, ",\n  "));
  members.emplace_back("hosts", array(summary.hosts, host_json, ",\n  "));
  members.emplace_back("ports", array(ports, port_json, ",\n  "));
  members.emplace_back("files", array(summary.files, file_json, ",\n  "));
  return object(members, ",\n ").text + '\n';
}

}  // namespace rdmascope::info

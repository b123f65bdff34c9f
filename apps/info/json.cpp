
#include "engine/json/json.h"
#include "apps/explain/report_json.h"
#include "apps/info/settings.h"

namespace rdmascope::info {
namespace {

using namespace json;

Json with_extent(Json members, const Extent& extent) {
  return joined(std::move(members), {{"start_ns", extent.frames == 0 ? Json() : Json(extent.first_ns)},
                                     {"end_ns", extent.frames == 0 ? Json() : Json(extent.last_ns)},
                                     {"frames", extent.frames},
                                     {"lost", extent.lost}});
}

Json setting_change_json(const rate::SettingChange& change) {
  return {{"time_ns", change.time_ns}, {"setting", change.key}, {"before", change.before}, {"after", change.after}};
}

Json stream_json(const std::pair<const std::string, StreamEntry>& entry) {
  const Schema& schema = entry.second.schema;
  return with_extent({{"stream", schema.name},
                      {"source", known(schema.source)},
                      {"counters", schema.counters.size()},
                      {"period_ns", known(schema.period_ns)}},
                     entry.second.extent);
}

Json port_json(const PortEntry* port) {
  const Schema& schema = port->schema();
  const SettingsHistory settings(*port);
  return with_extent(
      {{"host", schema.host},
       {"device", schema.device},
       {"port", schema.port},
       {"port_name", schema.port_name()},
       {"driver", known(schema.driver)},
       {"link_layer", schema.link_layer == LinkLayer::unknown ? Json() : Json(to_string(schema.link_layer))},
       {"rate_bps", known(schema.rate_bps)},
       {"simulated", schema.simulated},
       {"settings", settings.latest},
       {"setting_changes", array(settings.changes, setting_change_json)},
       {"streams", array(port->streams, stream_json)}},
      port->extent());
}

Json host_json(const std::pair<const std::string, HostEntry>& entry) {
  const std::optional<capture::HostClock>& clock = entry.second.clock;
  return with_extent({{"host", entry.first},
                      {"clock", !clock ? Json()
                                       : Json{{"source", known(clock->source)},
                                              {"synchronised", clock->synchronised},
                                              {"estimated_error_ns", clock->estimated_error_ns},
                                              {"max_error_ns", clock->max_error_ns}}}},
                     entry.second.extent());
}

Json file_json(const FileEntry& file) {
  return with_extent({{"path", file.path}, {"complete", file.complete}, {"warnings", array(file.warnings)}},
                     file.extent);
}

}  // namespace

std::string to_json(const Summary& summary) {
  std::vector<const PortEntry*> ports;
  for (const auto& [name, host] : summary.hosts) {
    for (const auto& [port_name, port] : host.ports) ports.push_back(&port);
  }
  return Document()
      .add(with_extent({{"simulated", summary.simulated}}, summary.extent))
      .add("triggers", summary.triggers, explain::trigger_json)
      .add("hosts", summary.hosts, host_json)
      .add("ports", ports, port_json)
      .add("files", summary.files, file_json)
      .finish();
}

}  // namespace rdmascope::info

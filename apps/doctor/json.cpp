#include "apps/doctor/json.h"

#include "apps/doctor/render.h"
#include "engine/base/text.h"

namespace rdmascope::doctor {
namespace {

using json::Json;

Json json_of(const SourceFinding& source) {
  const auto if_usable = [&](Json value) { return source.usable ? std::move(value) : Json(); };
  return {{"source", source.source},
          {"label", source.label.empty() ? Json() : Json(source.label)},
          {"usable", source.usable},
          {"reason", source.problems.empty() ? Json() : Json(join(source.problems, ". "))},
          {"counters", source.counters},
          {"counters_chosen", source.chosen},
          {"reads", source.reads},
          {"read_median_ns", if_usable(source.median_read_ns)},
          {"read_p99_ns", if_usable(source.p99_read_ns)},
          {"refresh_ns", if_usable(source.refresh_ns)},
          {"refresh_measured", source.refresh_measured},
          {"shortest_period_ns", if_usable(source.shortest_period_ns)},
          {"stuck", source.stuck},
          {"unreadable", source.unreadable},
          {"without_role", source.without_role},
          {"metadata", source.metadata}};
}

Json json_of(const Comparison& comparison) {
  return {{"counter", comparison.counter},
          {"verdict", comparison.idle() ? "idle" : comparison.agrees() ? "agree" : "differ"},
          {"source", comparison.source},
          {"growth", comparison.growth},
          {"reference", comparison.reference},
          {"reference_least", comparison.least},
          {"reference_most", comparison.most}};
}

Json json_of(const StreamFinding& stream) {
  return {{"stream", stream.name},
          {"counters", stream.counters},
          {"period_ns", stream.pace.period_ns},
          {"read_ns", stream.pace.read_cost_ns},
          {"limited_by", stream.pace.limit == PeriodLimit::none ? Json() : Json(to_string(stream.pace.limit))}};
}

}  // namespace

Json json_of(const PortFinding& port) {
  Json json{{"port", port.port},
            {"lid", port.remote_lid},
            {"pause_source", port.pause_resolution ? Json(port.pause_resolution->second) : Json()},
            {"pause_resolution_ns", port.pause_resolution ? Json(port.pause_resolution->first) : Json()},
            {"sources", Json::array()},
            {"comparisons", Json::array()},
            {"streams", Json::array()},
            {"frozen", port.frozen}};
  for (const StreamFinding& stream : port.streams) json["streams"].push_back(json_of(stream));
  for (const SourceFinding& source : port.sources) json["sources"].push_back(json_of(source));
  for (const Comparison& comparison : port.comparisons) json["comparisons"].push_back(json_of(comparison));
  return json;
}

std::string as_json(std::span<const DeviceFinding> findings) {
  Json devices = Json::array();
  for (const auto& [device, failure, ports] : findings) {
    Json json{{"device", device.name},
              {"simulated", device.simulated},
              {"error", failure.empty() ? Json() : Json(failure)},
              {"ports", Json::array()}};
    for (const PortFinding& port : ports) json["ports"].push_back(json_of(port));
    devices.push_back(std::move(json));
  }
  return indented(devices);
}

}  // namespace rdmascope::doctor

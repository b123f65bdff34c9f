#include "apps/events/lines.h"

#include "apps/explain/explain.h"
#include "engine/base/text.h"
#include "engine/json/json.h"

namespace rdmascope::events {
namespace {

using namespace analysis;
using namespace json;

/// The keys that every line has, and then `more`.
std::string line_of(Nanos time, const PortInfo& port, std::string_view type, Cause kind, const Json& more) {
  Json members{{"time_ns", time},         {"host", port.host}, {"device", port.device},  {"port", port.port},
               {"kind", to_string(kind)}, {"type", type},      {"port_name", port.name}, {"simulated", port.simulated}};
  return dump(joined(std::move(members), more)) + '\n';
}

Json with_evidence(Json members, const explain::Explanation& words, const std::vector<Cause>& candidates,
                   const std::vector<Count>& counts) {
  Json totals = Json::object();
  for (const Count& count : counts) totals.emplace(to_string(count.signal), Json{{"total", count.total}});
  return joined(std::move(members), {{"headline", words.headline},
                                     {"evidence", join(words.evidence, " ")},
                                     {"advice", words.advice},
                                     {"candidates", array(candidates, [](Cause cause) { return to_string(cause); })},
                                     {"counts", totals}});
}

}  // namespace

std::string episode_line(const Episode& episode, const PortInfo& port) {
  return line_of(episode.start_ns, port, "episode", episode.cause,
                 with_evidence({{"start_ns", episode.start_ns},
                                {"end_ns", episode.end_ns},
                                {"ongoing", episode.ongoing},
                                {"direction", to_string(episode.direction)},
                                {"time_lost_ns", episode.time_lost_ns}},
                               explain::describe(episode, port), episode.candidates, episode.counts));
}

std::string finding_line(const Finding& finding, const Report& report, std::string_view state) {
  const PortInfo& port = report.ports[finding.ports.front()].info;
  return line_of(port.last_ns, port, "finding", finding.kind,
                 with_evidence({{"state", state}, {"severity", to_string(finding.severity)}},
                               explain::describe(finding, report), finding.candidates, finding.counts));
}

std::string end_of_finding_line(Cause kind, Severity severity, const PortInfo& port) {
  return line_of(port.last_ns, port, "finding", kind, {{"state", "ended"}, {"severity", to_string(severity)}});
}

}  // namespace rdmascope::events

#include "apps/explain/triggers.h"

#include "apps/explain/words.h"

namespace rdmascope::explain {

std::string reason_of(const capture::Event& event) {
  if (!event.reason.empty()) return event.reason;
  return event.trigger + (event.stream.empty() ? "" : " (" + event.stream + ")");
}

std::string describe_trigger(const capture::Event& event) {
  return format_time(event.time_ns) + (event.host.empty() ? "" : " on " + event.host) + ": " + reason_of(event);
}

json::Json trigger_json(const capture::Event& event) {
  const auto given = [](const std::string& text) { return text.empty() ? json::Json() : json::Json(text); };
  return json::object({{"time_ns", event.time_ns},
                       {"host", given(event.host)},
                       {"reason", given(event.reason)},
                       {"trigger", event.trigger},
                       {"stream", given(event.stream)},
                       {"start_ns", event.from_ns},
                       {"end_ns", event.to_ns}});
}

}  // namespace rdmascope::explain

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

}  // namespace rdmascope::explain

#include "engine/capture/contents.h"

#include <algorithm>

namespace rdmascope::capture {

void keep_worse(HostClock& kept, const HostClock& noted) {
  if (!kept.synchronised) return;
  if (noted.synchronised) {
    kept.estimated_error_ns = std::max(kept.estimated_error_ns, noted.estimated_error_ns);
    kept.max_error_ns = std::max(kept.max_error_ns, noted.max_error_ns);
  } else {
    kept = noted;
  }
}

void add_events(std::vector<Event>& events, const Contents& contents) {
  for (const Event& event : contents.events) {
    if (events.size() >= Contents::kMostListed) return;
    events.push_back(event);
    // Version 0.1 named no host for a signal.
    if (event.host.empty() && contents.clocks.size() == 1) events.back().host = contents.clocks.front().host;
  }
}

void sort_events(std::vector<Event>& events) {
  std::ranges::sort(events);
  events.erase(std::ranges::unique(events).begin(), events.end());
}

}  // namespace rdmascope::capture

#include "engine/plan/scan.h"

#include <set>

namespace rdmascope::plan {

std::vector<Found> scan_devices(const Backends& backends) {
  std::vector<Found> found;
  std::set<std::string> known;
  for (const auto& discovery : backends.discoveries) {
    // Devices of one discovery may share an alias, as the functions of one card do, and still be distinct.
    std::set<std::string> known_now = known;
    for (Presence& presence : discovery->scan()) {
      if (known.contains(presence.name)) continue;
      known_now.insert(presence.name);
      known_now.insert(presence.aliases.begin(), presence.aliases.end());
      found.push_back({std::move(presence), discovery});
    }
    known = std::move(known_now);
  }
  return found;
}

void check_selection(const Selection& selection, const std::vector<Found>& found) {
  std::vector<Presence> existing;
  for (const Found& device : found) existing.push_back(device.presence);
  selection.check_devices(existing);
}

std::string no_device_message(bool some_were_excluded) {
  if (some_were_excluded) return "--exclude leaves no device to read";
  return "no RDMA device found. Try --demo for a simulated one; in a container, mount the host's /sys";
}

}  // namespace rdmascope::plan

#include "engine/plan/census.h"

#include <set>

namespace rdmascope::plan {

std::vector<Found> Census::take() {
  const Nanos asked_at = monotonic_now();
  const std::scoped_lock lock(mutex_);
  if (begun_at_ > asked_at) return found_;
  const Nanos begun_at = monotonic_now();
  std::vector<Found> found;
  std::set<std::string> known;
  for (const auto& discovery : discoveries_) {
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
  begun_at_ = begun_at;
  return found_ = std::move(found);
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

#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "engine/poll/card_manager.h"

namespace rdmascope::poll {

/// All of a host's devices, by card. It tells each DeviceManager when its device leaves, returns or is renamed. It has
/// no thread and no clock, and never blocks.
class Supervisor {
 public:
  struct DeviceEntry {
    DeviceManager manager;
    Presence last_seen;
    Nanos last_seen_at = 0;
    std::optional<plan::Found> found;
  };

  explicit Supervisor(Context& context) : context_(context) {}

  /// Matches the managers to the devices of a scan.
  void assign(const std::vector<plan::Found>& found, Nanos now);
  /// Steps every card and shares the budgets out, calling `proceed` before each card. Returns when to step again.
  Nanos step(
      Nanos now, const std::function<bool()>& proceed = [] { return true; });
  /// Ends every stream, and leaves the rings for their last readers.
  void stop(Nanos now);

  [[nodiscard]] std::list<DeviceEntry>& devices() { return devices_; }

 private:
  void slow_idle_devices(Nanos now);

  Context& context_;
  std::list<DeviceEntry> devices_;
  std::map<std::string, CardManager> cards_;
  bool started_ = false;
};

}  // namespace rdmascope::poll

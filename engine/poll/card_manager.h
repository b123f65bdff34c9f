#pragma once

#include <vector>

#include "engine/poll/device_manager.h"

namespace rdmascope::poll {

/// The functions that one firmware serves. They take turns to be probed, and share one budget.
class CardManager {
 public:
  void add(DeviceManager& device) { devices_.push_back(&device); }

  /// Steps each device, and starts the next probe that is due.
  void step(Nanos now);
  void collect_demands(std::vector<plan::Demand*>& demands) const;
  /// After plan::share_rtnl(): grants every stream its period, and starts the new ones.
  void share_budget(double share, Nanos now);

 private:
  std::vector<DeviceManager*> devices_;
};

}  // namespace rdmascope::poll

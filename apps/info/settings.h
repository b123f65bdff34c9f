#pragma once

#include <string>
#include <vector>

#include "apps/info/summary.h"
#include "engine/rate/readings.h"

namespace rdmascope::info {

/// A port's settings at the end of the recordings, and how they changed until then.
struct SettingsHistory {
  Settings latest;
  std::vector<rate::SettingChange> changes;

  explicit SettingsHistory(const PortEntry& port);
  /// Indented lines, to follow those of the port.
  [[nodiscard]] std::string text() const;
};

}  // namespace rdmascope::info

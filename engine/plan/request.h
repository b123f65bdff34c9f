#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/selection.h"
#include "engine/plan/budget.h"

namespace rdmascope::plan {

/// Settings for the devices that match a glob. What is unset comes from the request.
struct DeviceRequest {
  std::string glob;
  std::optional<Nanos> period_ns;
  std::optional<Nanos> slow_period_ns;
  std::vector<std::string> counters;
};

/// Whether to find out which processes own the traffic.
enum class Owners : std::uint8_t {
  off,
  on,
  only,  ///< And read nothing else but the ports' packets and QP sets.
};

/// What the user asked the engine to do.
struct Request {
  Selection selection;
  std::vector<std::string> named_sources;  ///< A period that is asked of one of these is not stretched.
  std::optional<Nanos> period_ns;
  Nanos slow_period_ns = kSecond;
  double firmware_share = kFirmwareShare;
  bool tiers = true;  ///< Whether counters of neither congestion nor traffic may go at the slow period.
  bool pma_view = false;
  Owners owners = Owners::off;
  std::vector<DeviceRequest> devices;  ///< The first match holds.
  std::vector<unsigned> cores;
  std::uint64_t ring_bytes = 0;
  bool telemetry = false;
  bool wait_for_devices = false;  ///< Start even if there is nothing to read yet.

  /// This request with the settings for `device` filled in.
  [[nodiscard]] Request for_device(const Presence& device) const;
  [[nodiscard]] bool names_source(std::string_view source) const;
};

}  // namespace rdmascope::plan

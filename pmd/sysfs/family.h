#pragma once

#include <string>
#include <string_view>

#include "engine/model/device.h"

namespace rdmascope::pmd::sysfs {

/// The RDMA driver of the device at `path`, whose other attributes are filled in; "" if the evidence is too thin.
/// Anyone may rename a device, so its name only ever decides between families that its counters fit equally well.
[[nodiscard]] std::string find_family(const std::string& path, const Device& device);

/// Whether the family runs on the host's CPU, with no firmware behind it.
[[nodiscard]] inline bool is_software(std::string_view family) { return family == "rxe" || family == "siw"; }

/// The kernel gives an uplink the hw_counters of a representor, and never fills them. The device's own are the true
/// ones.
[[nodiscard]] inline bool has_blank_counters(const Device& device, const Port& port) {
  return port.kind == PortKind::uplink && device.ports.size() > 1;
}

}  // namespace rdmascope::pmd::sysfs

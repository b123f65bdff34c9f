#pragma once

#include <string>

#include "engine/model/device.h"

namespace rdmascope::pmd::sysfs {

/// Adds to each port's metadata the settings that cost no firmware command: its identity, its MTU and its PCIe link.
void add_port_settings(const std::string& root, Device& device);

}  // namespace rdmascope::pmd::sysfs

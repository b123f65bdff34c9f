#pragma once

#include <string>

#include "engine/model/source.h"

namespace rdmascope::pmd::sysfs {

/// Offers the temperatures of the module and the chip, and their limits, if the device at `path` has a hwmon.
void survey_sensors(const std::string& path, const Device& device, Survey& survey);

}  // namespace rdmascope::pmd::sysfs

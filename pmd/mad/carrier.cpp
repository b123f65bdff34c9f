#include "pmd/mad/carrier.h"

#include <algorithm>
#include <fstream>

#include "engine/base/error.h"
#include "pmd/mad/local_devices.h"

namespace rdmascope::pmd::mad {
namespace {

/// NVIDIA's mark in the function's vital product data, by which its fabric manager finds them too.
constexpr std::string_view kSwitchManagement = "SW_MNG";
constexpr std::size_t kProductDataBytes = 1024;

bool can_carry(const std::string& name) {
  try {
    return std::ranges::any_of(describe_local_device({name}).ports, is_active_infiniband);
  } catch (const Error&) {  // A device that cannot be described cannot carry MADs either.
    return false;
  }
}

}  // namespace

bool is_management_function(const std::string& directory, const std::string& device) {
  std::string data(kProductDataBytes, '\0');
  std::ifstream(directory + "/" + device + "/device/vpd", std::ios::binary).read(data.data(), std::ssize(data));
  return data.find(kSwitchManagement) != std::string::npos;
}

std::optional<std::string> elect_carrier(const std::string& directory, const Selection& selection) {
  const std::vector<std::string> names = local_device_names();
  for (const auto* patterns : {&selection.devices, &selection.excluded}) {
    for (const std::string& pattern : *patterns) {
      if (std::ranges::none_of(names, [&](const std::string& name) { return names_device(pattern, {name}); }))
        return std::nullopt;
    }
  }
  std::optional<std::string> last_resort;
  for (const std::string& name : names) {
    if (!selection.wants(Presence{name}) || !can_carry(name)) continue;
    if (!is_management_function(directory, name)) return name;
    if (!last_resort) last_resort = name;
  }
  return last_resort;
}

}  // namespace rdmascope::pmd::mad

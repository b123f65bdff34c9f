#include "pmd/sysfs/identity.h"

#include <fmt/core.h>

#include "pmd/sysfs/files.h"

namespace rdmascope::pmd::sysfs {

std::string format_guid(std::uint64_t guid) {
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", guid >> 48, guid >> 32 & 0xffff, guid >> 16 & 0xffff,
                     guid & 0xffff);
}

std::optional<std::string> mistaken_identity(const std::string& root, const Device& device, std::uint64_t live_guid) {
  if (live_guid == 0) return std::nullopt;  // A virtual function may have none.
  const std::string live = format_guid(live_guid);
  const auto guid = device.metadata.find("node_guid");
  if (guid == device.metadata.end() || guid->second == format_guid(0)) {
    if (root == "/sys" || served_by_kernel(root)) return std::nullopt;
    return fmt::format("{} is a copy without its node_guid, so this kernel's {} may be another NIC", root, device.name);
  }
  if (guid->second == live) return std::nullopt;
  return fmt::format("this kernel's {} is another NIC: its GUID is {}, not {}", device.name, live, guid->second);
}

}  // namespace rdmascope::pmd::sysfs

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/model/device.h"

/// What a report says of the host and its drivers. A text that cannot be read is empty.
namespace rdmascope::doctor {

struct HostFacts {
  std::string kernel;  ///< The release alone: the version names the host and the user that built it.
  std::string architecture;
  std::string distribution;
  std::string cpu;
  std::string container;  ///< The kind of runtime.
  bool root = false;
  std::vector<std::string> capabilities;  ///< Those in effect, of the ones that some source needs.
  bool seccomp = false;
};

[[nodiscard]] HostFacts read_host_facts();

struct FunctionFacts {
  std::string model;   ///< "hca_type".
  std::string pci_id;  ///< Vendor and device, as in "15b3:1021".
  std::string kernel_driver;
  std::string driver_version;       ///< Most drivers that come with the kernel have none.
  std::optional<bool> out_of_tree;  ///< Unknown unless the driver is a module.
};

[[nodiscard]] FunctionFacts read_function_facts(const std::string& sysfs_root, const Device& device);

}  // namespace rdmascope::doctor

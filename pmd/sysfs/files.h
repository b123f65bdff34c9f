#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/device.h"

/// Looking around in sysfs, where any file may be absent or refuse to be read: that gives an empty result. Only a
/// shortage of descriptors or memory throws an Error, since it says nothing about the file.
namespace rdmascope::pmd::sysfs {

enum class Entries : bool { all, files };

/// In alphabetical order.
[[nodiscard]] std::vector<std::string> list_directory(const std::string& path, Entries wanted = Entries::all);

/// The first line, trimmed.
[[nodiscard]] std::string read_attribute(const std::string& path);

/// Nothing unless that line is a decimal without a sign.
[[nodiscard]] std::optional<std::uint64_t> read_number(const std::string& path);

/// Those of `names` that are not empty.
void copy_attributes(const std::string& path, std::initializer_list<const char*> names, Metadata& metadata);

/// Of the PCI function that the RDMA device or netdev at `path` belongs to; "" if it is none's.
[[nodiscard]] std::string pci_address_of(const std::string& path);

/// Of the PCI function at `path`.
[[nodiscard]] std::optional<int> read_numa_node(const std::string& path);

/// Of the netdev at `path`, in bits a second; 0 if unknown.
[[nodiscard]] std::uint64_t read_link_speed(const std::string& path);

/// The last component of a symbolic link's target.
[[nodiscard]] std::string link_name(const std::string& path);

/// False in a copy made of plain files.
[[nodiscard]] bool served_by_kernel(const std::string& path);

[[nodiscard]] inline std::string devices_directory(const std::string& root) { return root + "/class/infiniband"; }

}  // namespace rdmascope::pmd::sysfs

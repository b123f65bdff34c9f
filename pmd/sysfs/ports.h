#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/model/device.h"

namespace rdmascope::pmd::sysfs {

/// Of the RDMA device at `path`.
[[nodiscard]] std::set<std::uint32_t> port_numbers(const std::string& path);

/// Describes devices' ports. Reading a port's state costs firmware commands, so the many ports of a switchdev device
/// are read again only when its netdevs change. Any thread may use it.
class PortReader {
 public:
  explicit PortReader(std::string root) : root_(std::move(root)) {}

  /// `device` is complete but for its ports, of which it has only the numbers.
  [[nodiscard]] std::vector<Port> read(const Device& device);

 private:
  struct Representors {
    std::string netdev_states;
    std::map<std::uint32_t, Port> ports;
  };

  std::string root_;
  std::mutex mutex_;
  std::map<std::string, Representors> known_;  ///< By device.
};

}  // namespace rdmascope::pmd::sysfs

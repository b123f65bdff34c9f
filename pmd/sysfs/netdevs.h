#pragma once

#include <string>
#include <vector>

#include "engine/model/device.h"

namespace rdmascope::pmd::sysfs {

/// Which of the netdevs under a sysfs root are those of one RDMA device. It asks no device anything.
class Netdevs {
 public:
  Netdevs(const std::string& root, std::string device_path);

  [[nodiscard]] std::string path_of(const std::string& netdev) const { return class_ + netdev; }

  /// The netdev that the RDMA driver names for a port. The kernel gives that name whichever network namespace the
  /// netdev is in, so it is "" if the one of that name here is another.
  [[nodiscard]] std::string bound_to(std::uint32_t port) const;
  /// The netdev of the same function and port: IPoIB's, or an Ethernet one that has no GID yet.
  [[nodiscard]] std::string sibling_of(std::uint32_t port) const;

  struct Bond {
    std::string netdev;
    std::vector<BondMember> members;
  };
  /// The bond that `netdev` is or is part of, if the card of the physical `function` has merged its members into one
  /// RDMA device. Else none. A software device has no function, and takes any bond.
  [[nodiscard]] Bond bond_of(const std::string& netdev, const std::string& function) const;

 private:
  [[nodiscard]] bool belongs(const std::string& netdev, std::uint32_t port) const;
  [[nodiscard]] bool rests_on_device(const std::string& netdev) const;
  [[nodiscard]] std::vector<std::string> members_of(const std::string& netdev) const;

  std::string class_;
  std::string path_;
  std::string parent_;  ///< The PCI function or subfunction; empty for a software device.
};

}  // namespace rdmascope::pmd::sysfs

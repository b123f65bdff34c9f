#pragma once

#include <net/if.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "engine/base/fd.h"

namespace rdmascope::pmd::ethtool {

/// A netdev of this process's network namespace. It goes by its index, which a rename keeps.
class Netdev {
 public:
  /// Throws an Error if it cannot open a socket.
  explicit Netdev(int index);

  /// 0 if there is none. Give only names that exist: for others the kernel tries to load a module.
  [[nodiscard]] static int index_of(const std::string& name);

  /// The netdev that the sysfs folder `path` describes, if that is a live one of this namespace: the same name, index
  /// and hardware address. A copy of /sys, or another namespace's, may well have an eth0 that is not ours.
  [[nodiscard]] static std::optional<Netdev> described_by(const std::string& path);

  [[nodiscard]] int index() const noexcept { return index_; }

  /// Looks up its present name, which ethtool() needs. Returns 0 or an errno: ENODEV once it has gone.
  [[nodiscard]] int locate() noexcept;
  /// Whether it has kept that name, so that the commands since then went to no other netdev.
  [[nodiscard]] bool still_there() noexcept;
  [[nodiscard]] std::string name() const { return name_.data(); }

  /// Returns 0 or an errno. The kernel holds its global network lock meanwhile.
  [[nodiscard]] int ethtool(void* command) noexcept;

  /// Such as "mlx5_core"; empty if it does not say.
  [[nodiscard]] std::string driver();
  [[nodiscard]] std::uint32_t statistics_count();

 private:
  [[nodiscard]] ifreq request() const noexcept;
  [[nodiscard]] bool has_address(const std::string& text);

  Fd socket_;
  int index_;
  std::array<char, IFNAMSIZ> name_{};
};

}  // namespace rdmascope::pmd::ethtool

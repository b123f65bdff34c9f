#pragma once

#include <linux/ethtool.h>

#include <cstddef>
#include <span>
#include <string_view>

#include "pmd/ethtool/netdev.h"

/// The two tables of ETHTOOL_GSTRINGS and ETHTOOL_GSTATS. The kernel writes as many rows as the driver has at that
/// moment, and most versions never ask how much room there is.
namespace rdmascope::pmd::ethtool {

inline constexpr std::size_t kMaxStatistics = 65536;

/// Memory that ends in a page that cannot be written, so that too long a table is an EFAULT and not an overrun.
/// Pages that are never written cost nothing.
class FencedBuffer {
 public:
  explicit FencedBuffer(std::size_t bytes);
  FencedBuffer(const FencedBuffer&) = delete;
  FencedBuffer& operator=(const FencedBuffer&) = delete;
  ~FencedBuffer();

  template <class Header>
  [[nodiscard]] Header* as() const noexcept {
    return static_cast<Header*>(memory_);
  }

 private:
  std::size_t mapped_bytes_;
  void* memory_;
};

class Names {
 public:
  /// Returns 0 or an errno, and is empty after the latter.
  [[nodiscard]] int fetch(Netdev& netdev) noexcept;
  void copy(const Names& other) noexcept;

  [[nodiscard]] std::uint32_t size() const noexcept { return table()->len; }
  [[nodiscard]] std::string_view operator[](std::size_t row) const noexcept;
  [[nodiscard]] bool operator==(const Names& other) const noexcept;

 private:
  [[nodiscard]] ethtool_gstrings* table() const noexcept { return buffer_.as<ethtool_gstrings>(); }

  FencedBuffer buffer_{sizeof(ethtool_gstrings) + kMaxStatistics * ETH_GSTRING_LEN};
};

class Values {
 public:
  /// Returns 0 or an errno: EAGAIN if the driver no longer has `rows` of them.
  [[nodiscard]] int fetch(Netdev& netdev, std::uint32_t rows) noexcept;
  [[nodiscard]] std::uint64_t operator[](std::size_t row) const noexcept {
    return buffer_.as<ethtool_stats>()->data[row];
  }

 private:
  FencedBuffer buffer_{sizeof(ethtool_stats) + kMaxStatistics * sizeof(std::uint64_t)};
};

}  // namespace rdmascope::pmd::ethtool

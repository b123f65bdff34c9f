#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/model/source.h"
#include "pmd/options.h"

namespace rdmascope::test {

/// A temporary sysfs tree with one Intel NIC, whose BAR is a file that the owner can write. By default it is an X722
/// with the RDMA device "irdma0", at statistics index 2 and MAC port 1.
class BarTree {
 public:
  static constexpr const char* kAddress = "0000:3d:00.2";
  static constexpr std::uint16_t kX722 = 0x37D2;
  static constexpr std::uint32_t kRdmaIndex = 2;
  static constexpr std::uint32_t kMacPort = 1;
  static constexpr std::size_t kBarSize = 8 << 20;

  explicit BarTree(std::uint16_t device_id = kX722);
  BarTree(const BarTree&) = delete;
  BarTree& operator=(const BarTree&) = delete;
  ~BarTree();

  /// For `--sysfs-root`.
  [[nodiscard]] const std::string& root() const { return root_; }
  /// A file in the PCI function's folder.
  [[nodiscard]] std::string path(const std::string& name) const;
  void write(const std::string& name, const std::string& content) const;

  /// Names the tree, `--source bar`, and nothing else.
  [[nodiscard]] pmd::Options options() const;
  [[nodiscard]] static Device device();
  /// What the BAR source offers, cut down to the 42 RDMA counters. They are grouped by width, as the engine has them.
  [[nodiscard]] Offer rdma_offer() const;

  /// A writable mapping of the BAR.
  [[nodiscard]] std::byte* bar() const { return bar_; }
  void set32(std::size_t offset, std::uint32_t value) const;
  void set64(std::size_t offset, std::uint64_t value) const;

  struct Register {
    std::string name;
    std::size_t offset;  ///< Of this function's copy.
    unsigned bits;
  };
  /// The X722's 42, in the order of rdma_offer().
  [[nodiscard]] static std::vector<Register> rdma_registers();

 private:
  std::string root_;
  std::byte* bar_ = nullptr;
};

}  // namespace rdmascope::test

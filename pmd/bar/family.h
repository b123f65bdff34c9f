#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/base/nanos.h"

/// What is where in the first BAR of each supported NIC. A new family is a table of registers and a row in family.cpp.
namespace rdmascope::pmd::bar {

struct Register {
  std::string_view kernel_name;  ///< In hw_counters or `ethtool -S`. Empty if the kernel shows none.
  std::string_view mnemonic;     ///< The datasheet's name.
  std::uint32_t offset;
  std::uint8_t stride;  ///< From one function's or port's copy to the next.
  std::uint8_t bits;

  [[nodiscard]] constexpr std::string_view name() const { return kernel_name.empty() ? mnemonic : kernel_name; }
  [[nodiscard]] constexpr std::uint32_t size() const { return bits > 32 ? 8 : 4; }
};

/// Whether every load is aligned, and no two rows share a name or an address.
[[nodiscard]] consteval bool is_sound(std::span<const Register> table) {
  for (const Register& row : table) {
    if (row.offset % row.size() != 0 || row.stride % row.size() != 0) return false;
    for (const Register& earlier : std::span(table.data(), &row)) {
      if (earlier.offset == row.offset || earlier.name() == row.name()) return false;
    }
  }
  return true;
}

/// How the copy of a block that belongs to this function is found.
enum class Index : std::uint8_t { none, i40e_function, i40e_port, ice_function, ice_port };

struct Block {
  std::string_view title;    ///< For messages.
  std::string_view catalog;  ///< The family that its counters' names belong to.
  std::span<const Register> registers;
  Index index = Index::none;
  std::uint32_t copies = 1;
  bool rdma = false;        ///< It counts the function's own RDMA engine, not the port.
  bool unverified = false;  ///< No upstream driver reads it.
};

enum class Access : std::uint8_t {
  whole,    ///< Counters wrap, and a wide one is one 64-bit load.
  halves,   ///< Counters wrap, and the device answers 32-bit loads only.
  draining  ///< Counters clear when read: a wide one when its high half is.
};

/// A register that is never all-ones while the device answers.
struct StatusRegister {
  std::uint32_t offset;
  std::uint32_t resetting = 0;    ///< Bits of which one is set during a reset.
  std::uint32_t reset_count = 0;  ///< Bits that change with each reset.
};

struct Family {
  std::string_view name;
  std::string_view driver;  ///< The kernel's netdev driver.
  std::uint16_t vendor_id;
  std::span<const std::uint16_t> device_ids;
  std::span<const Block> blocks;
  StatusRegister status;
  Access access = Access::whole;
  Nanos default_period_ns = 100 * kMicrosecond;

  /// Where the last register that could be read ends.
  [[nodiscard]] std::size_t extent() const;
};

struct PciId {
  std::uint16_t vendor = 0;
  std::uint16_t device = 0;
};

[[nodiscard]] std::span<const Family> families();
/// Null if there is no table for this device.
[[nodiscard]] const Family* find_family(PciId id, std::span<const Family> among = families());

}  // namespace rdmascope::pmd::bar

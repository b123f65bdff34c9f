#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

/// Every command that rdmascope can send to mlx5 firmware. Layouts are those of Linux's mlx5_ifc.h.
namespace rdmascope::pmd::mlx5 {

/// Mailboxes are big-endian, and bit 0 is the top bit of byte 0.
struct Field {
  std::uint16_t bit;
  std::uint8_t bits;
};

[[nodiscard]] constexpr std::uint64_t get(std::span<const std::uint8_t> mailbox, Field field) {
  std::uint64_t value = 0;
  for (unsigned bit = field.bit; bit < field.bit + field.bits; ++bit) {
    value = value << 1 | (mailbox[bit / 8] >> (7 - bit % 8) & 1);
  }
  return value;
}

/// A finished input mailbox. They exist only as constants, which commands.cpp proves at compile time to be queries
/// that clear nothing: the kernel would pass on a register write, or a clear bit that zeroes every reader's counters.
class Command {
 public:
  static constexpr std::size_t kLongestInput = 272;

  [[nodiscard]] constexpr std::string_view name() const { return name_; }
  [[nodiscard]] constexpr std::span<const std::uint8_t> input() const { return {input_.data(), input_size_}; }
  [[nodiscard]] constexpr std::size_t reply_size() const { return reply_size_; }

 private:
  friend class CommandBuilder;
  constexpr Command() = default;

  std::array<std::uint8_t, kLongestInput> input_{};
  std::string_view name_;
  std::uint16_t input_size_ = 0;
  std::uint16_t reply_size_ = 0;
};

inline constexpr unsigned kPriorities = 8;
inline constexpr unsigned kMostPorts = 2;

/// DCQCN's two halves: the sender, which slows down, and the receiver, which asks it to.
enum class Point : std::uint8_t { reaction = 1, notification = 2 };

/// The way to the command queue. DEVX has an opcode of its own for registers.
enum class Route : std::uint8_t { devx, fwctl };

/// A register, or one group of counters in it.
enum class Register : std::uint8_t {
  priority_counters,
  ethernet_counters,
  physical_counters,
  bit_counters,
  pcie_counters,
  flow_control,
  link_mode,
  port_capabilities,
  management_capabilities,
};

[[nodiscard]] const Command& query_capabilities();
[[nodiscard]] const Command& query_lag();
[[nodiscard]] const Command& query_congestion_statistics();
[[nodiscard]] const Command& query_congestion_parameters(Point point);
[[nodiscard]] const Command& query_congestion_status(Point point, unsigned priority);
/// `port` is 0 unless the function has two ports.
[[nodiscard]] const Command& query_vport_counters(unsigned port);
/// `port` counts from 1. Only the priority counters have a `priority`.
[[nodiscard]] const Command& read_register(Route route, Register which, unsigned port, unsigned priority = 0);

}  // namespace rdmascope::pmd::mlx5

#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/model/device.h"

/// The text of sysfs attributes. Whatever is not understood is unknown, never zero.
namespace rdmascope::pmd::sysfs {

/// Twenty digits and a newline fit with room to spare. Text that fills it may have been cut short.
inline constexpr std::size_t kCounterTextBytes = 32;
inline constexpr int kNotANumber = EBADMSG;

/// Stores the decimal in `text` and returns 0, or returns an errno.
[[nodiscard]] inline int parse_counter(std::string_view text, std::uint64_t& value) noexcept {
  constexpr std::string_view kLargest = "18446744073709551615";
  std::uint64_t sum = 0;
  std::size_t digits = 0;
  for (; digits < text.size(); ++digits) {
    const unsigned digit = static_cast<unsigned char>(text[digits]) - unsigned{'0'};
    if (digit > 9) break;
    sum = sum * 10 + digit;
  }
  if (digits == 0) return kNotANumber;
  for (std::size_t i = digits; i < text.size(); ++i) {
    if (text[i] != '\n' && text[i] != ' ' && text[i] != '\r') return kNotANumber;
  }
  if (text.size() >= kLargest.size()) [[unlikely]] {
    if (text.size() >= kCounterTextBytes) return kNotANumber;
    if (digits > kLargest.size() || (digits == kLargest.size() && text.substr(0, digits) > kLargest)) return ERANGE;
  }
  value = sum;
  return 0;
}

/// "2.5 Gb/sec (1X SDR)" in bits a second; 0 if unknown.
[[nodiscard]] std::uint64_t parse_rate(std::string_view text);
/// "1: CA".
[[nodiscard]] std::optional<NodeType> parse_node_type(std::string_view text);
[[nodiscard]] LinkLayer parse_link_layer(std::string_view text);
/// Nothing for 0 and 0xffff, which mean that none has been assigned.
[[nodiscard]] std::optional<std::uint16_t> valid_lid(std::optional<std::uint64_t> number);
[[nodiscard]] std::optional<std::uint8_t> valid_lmc(std::optional<std::uint64_t> number);
/// "0x12a".
[[nodiscard]] std::optional<std::uint16_t> parse_lid(std::string_view text);
/// "0000:3b:00.0".
[[nodiscard]] bool is_pci_address(std::string_view text);

}  // namespace rdmascope::pmd::sysfs

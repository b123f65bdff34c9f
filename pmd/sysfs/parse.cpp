#include "pmd/sysfs/parse.h"

#include <charconv>
#include <cmath>

#include "engine/base/text.h"

namespace rdmascope::pmd::sysfs {

std::uint64_t parse_rate(std::string_view text) {
  constexpr double kMostGigabits = 1e6;
  double gigabits = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), gigabits, std::chars_format::fixed);
  if (error != std::errc() || !trim({rest, text.end()}).starts_with("Gb/s")) return 0;
  return gigabits > 0 && gigabits < kMostGigabits ? std::llround(gigabits * 1e9) : 0;
}

std::optional<NodeType> parse_node_type(std::string_view text) {
  const auto number = parse_unsigned(text.substr(0, text.find(':')));
  if (!number || *number == 0 || *number > UINT8_MAX) return std::nullopt;
  return static_cast<NodeType>(*number);
}

LinkLayer parse_link_layer(std::string_view text) {
  const std::string name = lower_case(text);
  if (name == "infiniband" || name == "ib") return LinkLayer::infiniband;
  return name == "ethernet" ? LinkLayer::ethernet : LinkLayer::unknown;
}

std::optional<std::uint16_t> valid_lid(std::optional<std::uint64_t> number) {
  return number && *number != 0 && *number < UINT16_MAX ? std::optional<std::uint16_t>(*number) : std::nullopt;
}

std::optional<std::uint8_t> valid_lmc(std::optional<std::uint64_t> number) {
  constexpr std::uint64_t kLargestLmc = 7;
  return number && *number <= kLargestLmc ? std::optional<std::uint8_t>(*number) : std::nullopt;
}

std::optional<std::uint16_t> parse_lid(std::string_view text) {
  return valid_lid(text.starts_with("0x") ? parse_unsigned(text.substr(2), 16) : parse_unsigned(text));
}

bool is_pci_address(std::string_view text) {
  return glob_matches("*[0-9a-f]:[0-9a-f][0-9a-f]:[01][0-9a-f].[0-7]", std::string(text));
}

}  // namespace rdmascope::pmd::sysfs

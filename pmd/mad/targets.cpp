#include "pmd/mad/targets.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::pmd::mad {
namespace {

constexpr std::uint64_t kLastUnicastLid = 0xbfff;
constexpr unsigned kLastPort = 254;  // 255 asks for the sum of all ports.

[[noreturn]] void reject(const std::string& value) {
  throw UsageError(
      "lid", value,
      fmt::format(
          "--lid: '{}' is not LID:PORT, such as 12:1, 0x1a:1-36 or 3:1,5. LIDs run from 1 to {} and ports from 0 to {}",
          value, kLastUnicastLid, kLastPort));
}

}  // namespace

std::set<Target> parse_targets(std::span<const std::string> values) {
  std::set<Target> targets;
  for (const std::string& value : values) {
    std::optional<std::uint64_t> lid;
    for (const std::string& piece : split(value, ',')) {
      std::string_view port_list = piece;
      if (const std::size_t colon = piece.find(':'); colon != std::string::npos) {
        const std::string number = lower_case(piece.substr(0, colon));
        lid = number.starts_with("0x") ? parse_unsigned(number.substr(2), 16) : parse_unsigned(number);
        port_list.remove_prefix(colon + 1);
      }
      const auto ports = parse_number_list(port_list, kLastPort);
      if (!lid || *lid == 0 || *lid > kLastUnicastLid || !ports || ports->empty()) reject(value);
      for (const unsigned port : *ports)
        targets.insert({static_cast<std::uint16_t>(*lid), static_cast<std::uint8_t>(port)});
      if (targets.size() > kMostTargets) {
        throw UsageError("lid", value,
                         fmt::format("--lid names more than {} ports; spread them over several engines", kMostTargets));
      }
    }
    if (!lid) reject(value);
  }
  return targets;
}

}  // namespace rdmascope::pmd::mad

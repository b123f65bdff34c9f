#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "pmd/mad/targets.h"

/// The bytes of the datagrams. Only Get can be encoded, so nothing here can reset a counter.
namespace rdmascope::pmd::mad {

inline constexpr std::size_t kMadBytes = 256;
inline constexpr std::size_t kHeaderBytes = 24;
inline constexpr std::size_t kAttributeAt = 64;  ///< In both of the classes below.
using Mad = std::array<std::uint8_t, kMadBytes>;

enum class Class : std::uint8_t { subnet = 0x01, performance = 0x04 };

struct Attribute {
  Class management_class;
  std::uint16_t id;

  bool operator==(const Attribute&) const = default;
};
inline constexpr Attribute kClassPortInfo{Class::performance, 0x01};
inline constexpr Attribute kPortCounters{Class::performance, 0x12};
inline constexpr Attribute kPortCountersExtended{Class::performance, 0x1d};
inline constexpr Attribute kNodeDescription{Class::subnet, 0x10};
inline constexpr Attribute kNodeInfo{Class::subnet, 0x11};
inline constexpr Attribute kPortInfo{Class::subnet, 0x15};

struct Question {
  Attribute attribute;
  Target target;
};

/// A big-endian field, counted from the attribute's first and most significant bit.
struct Field {
  std::uint16_t offset = 0;
  std::uint8_t bits = 0;
};

[[nodiscard]] Mad encode_get(const Question& question, std::uint32_t transaction) noexcept;

/// The half of the transaction ID that is ours; the kernel takes the other.
[[nodiscard]] std::uint32_t transaction_of(const Mad& mad) noexcept;

struct Verdict {
  int error = 0;             ///< An errno, or 0 if the reply answers the question.
  std::uint16_t status = 0;  ///< The MAD status, with kNodeRefuses.
};
inline constexpr int kNodeRefuses = EREMOTEIO;

[[nodiscard]] Verdict check_reply(const Question& question, const Mad& reply, std::size_t length) noexcept;
[[nodiscard]] std::string_view status_text(std::uint16_t status) noexcept;

[[nodiscard]] std::uint64_t extract(const Mad& mad, Field field) noexcept;

/// What a node's performance agent can do, from ClassPortInfo.
struct Capabilities {
  std::uint16_t mask = 0;
  std::uint32_t mask2 = 0;

  [[nodiscard]] static Capabilities from(const Mad& class_port_info) noexcept;
};

/// Where one counter of a node is best read.
struct Location {
  std::string_view counter;  ///< Its sysfs name.
  Attribute attribute;
  Field field;
};

/// Every counter that a node with these capabilities has, each at its greatest width.
[[nodiscard]] std::vector<Location> locate_counters(Capabilities capabilities);

}  // namespace rdmascope::pmd::mad

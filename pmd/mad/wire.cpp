#include "pmd/mad/wire.h"

namespace rdmascope::pmd::mad {
namespace {

// Byte offsets in the common header.
constexpr std::size_t kBaseVersionAt = 0;
constexpr std::size_t kClassAt = 1;
constexpr std::size_t kClassVersionAt = 2;
constexpr std::size_t kMethodAt = 3;
constexpr std::size_t kStatusAt = 4;
constexpr std::size_t kTransactionAt = 12;
constexpr std::size_t kAttributeIdAt = 16;
constexpr std::size_t kModifierAt = 20;
constexpr std::size_t kPortSelectAt = kAttributeAt + 1;

constexpr std::uint8_t kGet = 0x01;
constexpr std::uint8_t kGetResponse = 0x81;

// Capability bits: CapabilityMask, and above it CapabilityMask2.
constexpr std::uint64_t kAlways = 0;
constexpr std::uint64_t kExtendedWidth = 1 << 9;
constexpr std::uint64_t kAnyExtendedWidth = kExtendedWidth | 1 << 10;
constexpr std::uint64_t kXmitWait = 1 << 12;
constexpr std::uint64_t kQp1Dropped = 1 << 15;
constexpr std::uint64_t kExtendedErrors = 1 << (16 + 1);

struct Row {
  std::string_view counter;
  Field narrow;               ///< In PortCounters; no bits if it is not there.
  std::uint16_t wide_offset;  ///< In PortCountersExtended, where all have 64 bits.
  std::uint64_t wide_needs = kExtendedErrors;
  std::uint64_t narrow_needs = kAlways;
};

constexpr Row kRows[] = {
    {"port_xmit_data", {192, 32}, 64, kAnyExtendedWidth},
    {"port_rcv_data", {224, 32}, 128, kAnyExtendedWidth},
    {"port_xmit_packets", {256, 32}, 192, kAnyExtendedWidth},
    {"port_rcv_packets", {288, 32}, 256, kAnyExtendedWidth},
    {"unicast_xmit_packets", {}, 320, kExtendedWidth},
    {"unicast_rcv_packets", {}, 384, kExtendedWidth},
    {"multicast_xmit_packets", {}, 448, kExtendedWidth},
    {"multicast_rcv_packets", {}, 512, kExtendedWidth},
    {"symbol_error", {32, 16}, 576},
    {"link_error_recovery", {48, 8}, 640},
    {"link_downed", {56, 8}, 704},
    {"port_rcv_errors", {64, 16}, 768},
    {"port_rcv_remote_physical_errors", {80, 16}, 832},
    {"port_rcv_switch_relay_errors", {96, 16}, 896},
    {"port_xmit_discards", {112, 16}, 960},
    {"port_xmit_constraint_errors", {128, 8}, 1024},
    {"port_rcv_constraint_errors", {136, 8}, 1088},
    {"local_link_integrity_errors", {152, 4}, 1152},
    {"excessive_buffer_overrun_errors", {156, 4}, 1216},
    {"VL15_dropped", {176, 16}, 1280},
    {"port_xmit_wait", {320, 32}, 1344, kExtendedErrors, kXmitWait},
    {"QP1_dropped", {160, 16}, 1408, kExtendedErrors, kQp1Dropped},
};

std::uint64_t load(const Mad& mad, std::size_t at, std::size_t bytes) noexcept {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes; ++i) value = value << 8 | mad[at + i];
  return value;
}

void store(Mad& mad, std::size_t at, std::size_t bytes, std::uint64_t value) noexcept {
  for (std::size_t i = bytes; i-- > 0; value >>= 8) mad[at + i] = static_cast<std::uint8_t>(value);
}

bool selects_port(Attribute attribute) noexcept {
  return attribute == kPortCounters || attribute == kPortCountersExtended;
}

}  // namespace

Mad encode_get(const Question& question, std::uint32_t transaction) noexcept {
  Mad mad{};
  mad[kBaseVersionAt] = 1;
  mad[kClassAt] = static_cast<std::uint8_t>(question.attribute.management_class);
  mad[kClassVersionAt] = 1;
  mad[kMethodAt] = kGet;
  store(mad, kTransactionAt, 4, transaction);
  store(mad, kAttributeIdAt, 2, question.attribute.id);
  if (question.attribute == kPortInfo) store(mad, kModifierAt, 4, question.target.port);
  if (selects_port(question.attribute)) mad[kPortSelectAt] = question.target.port;
  return mad;
}

std::uint32_t transaction_of(const Mad& mad) noexcept {
  return static_cast<std::uint32_t>(load(mad, kTransactionAt, 4));
}

Verdict check_reply(const Question& question, const Mad& reply, std::size_t length) noexcept {
  const Attribute attribute{static_cast<Class>(reply[kClassAt]),
                            static_cast<std::uint16_t>(load(reply, kAttributeIdAt, 2))};
  if (length != kMadBytes || reply[kMethodAt] != kGetResponse) return {.error = EPROTO};
  if (const auto status = static_cast<std::uint16_t>(load(reply, kStatusAt, 2))) return {kNodeRefuses, status};
  if (attribute != question.attribute) return {.error = EPROTO};
  // Where Linux's mlx5 driver answers in place of the firmware, it leaves PortSelect at 0.
  const std::uint8_t port = reply[kPortSelectAt];
  if (selects_port(attribute) && port != question.target.port && port != 0) return {.error = EPROTO};
  return {};
}

std::string_view status_text(std::uint16_t status) noexcept {
  switch (status >> 2 & 7) {
    case 1:
      return "it does not know this version of the protocol";
    case 2:
    case 3:
      return "it does not have this attribute";
    case 7:
      return "it has no such port";
    default:
      if ((status & 2) != 0) return "it redirects to another agent, which is not supported";
      return (status & 1) != 0 ? "it is busy" : "the reason is its vendor's own";
  }
}

std::uint64_t extract(const Mad& mad, Field field) noexcept {
  const std::size_t at = kAttributeAt + field.offset / 8;
  if (field.bits >= 8) return load(mad, at, field.bits / 8);
  return mad[at] >> (8 - field.offset % 8 - field.bits) & ((1U << field.bits) - 1);
}

Capabilities Capabilities::from(const Mad& class_port_info) noexcept {
  constexpr unsigned kResponseTimeBits = 5;
  return {.mask = static_cast<std::uint16_t>(extract(class_port_info, {16, 16})),
          .mask2 = static_cast<std::uint32_t>(extract(class_port_info, {32, 32}) >> kResponseTimeBits)};
}

std::vector<Location> locate_counters(Capabilities capabilities) {
  const std::uint64_t has = capabilities.mask | std::uint64_t{capabilities.mask2} << 16;
  const bool has_extended = (has & kAnyExtendedWidth) != 0;
  std::vector<Location> locations;
  for (const Row& row : kRows) {
    if (has_extended && (has & row.wide_needs) != 0) {
      locations.push_back({row.counter, kPortCountersExtended, {row.wide_offset, 64}});
    } else if (row.narrow.bits != 0 && (has & row.narrow_needs) == row.narrow_needs) {
      locations.push_back({row.counter, kPortCounters, row.narrow});
    }
  }
  return locations;
}

}  // namespace rdmascope::pmd::mad

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/model/pma.h"

namespace rdmascope::pmd::sysfs {

/// What readings have shown about the widths of one port's counters/. The kernel publishes none, and the four traffic
/// files have the same names whether they come from 32-bit or from 64-bit fields. Fields are indexes into kPmaFields.
class PmaWidths {
 public:
  [[nodiscard]] static std::optional<std::size_t> field_of(std::string_view file) {
    for (std::size_t field = 0; field < kPmaFields.size(); ++field) {
      if (kPmaFields[field].counter == file) return field;
    }
    return std::nullopt;
  }

  /// Where the field stops in PortCounters. A smaller reading shows nothing.
  [[nodiscard]] static constexpr std::uint64_t narrow_max(std::size_t field) noexcept {
    return (std::uint64_t{1} << kPmaFields[field].bits) - 1;
  }

  void observe(std::size_t field, std::uint64_t reading) noexcept {
    if (reading < narrow_max(field)) return;
    std::atomic<std::uint32_t>& evidence = reading == narrow_max(field) ? stopped_ : passed_;
    evidence.fetch_or(peers(field), std::memory_order_relaxed);
  }

  void know_traffic_is_wide() noexcept { passed_.fetch_or(kTraffic, std::memory_order_relaxed); }

  /// Until traffic reaches 2^32 - 1 both widths count alike, so it passes for wide until it is seen to stop there.
  [[nodiscard]] std::uint8_t bits(std::size_t field) const noexcept {
    const std::uint32_t fields = peers(field);
    if ((passed_.load(std::memory_order_relaxed) & fields) != 0) return 64;
    const bool stopped = (stopped_.load(std::memory_order_relaxed) & fields) != 0;
    return fields != kTraffic || stopped ? kPmaFields[field].bits : 64;
  }

 private:
  static constexpr std::uint32_t kTraffic = 0b1111U << 13;
  static_assert(kPmaFields[13].name == "PortXmitData" && kPmaFields[16].name == "PortRcvPkts");

  /// The fields that must have the same width.
  static constexpr std::uint32_t peers(std::size_t field) noexcept {
    return (kTraffic >> field & 1) != 0 ? kTraffic : 1U << field;
  }

  std::atomic<std::uint32_t> stopped_ = 0;
  std::atomic<std::uint32_t> passed_ = 0;
};

}  // namespace rdmascope::pmd::sysfs

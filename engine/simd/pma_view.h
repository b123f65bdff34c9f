#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/pma.h"
#include "engine/simd/lane_array.h"

namespace rdmascope::simd {

/// Makes InfiniBand's PortCounters from one stream's totals, whatever its link layer. Fields count from the last reset.
class PmaViewer {
 public:
  explicit PmaViewer(std::span<const Counter> counters);

  /// The fields, stopped at their maxima. One is null if it has no source or its read failed. Allocates nothing.
  const PmaView& view(const std::uint64_t* totals, const std::uint64_t* origins, const Flags* flags) noexcept;

  /// A field of the last view() before it was narrowed, as PortCountersExtended has it.
  [[nodiscard]] std::optional<std::uint64_t> extended(std::size_t field) const noexcept;

  /// Whether the field is the port's own PMA counter, rather than made from a role.
  [[nodiscard]] bool native(std::size_t field) const noexcept { return (native_ >> field & 1U) != 0; }

 private:
  std::array<std::vector<std::uint32_t>, PmaView::kFields> summands_;
  std::uint32_t native_ = 0;
  LaneArray<std::uint64_t> wide_{PmaView::kFields};
  LaneArray<std::uint64_t> shifts_{PmaView::kFields};
  LaneArray<std::uint32_t> maxima_{PmaView::kFields};
  LaneArray<std::uint32_t> narrow_{PmaView::kFields};
  PmaView view_;
};

}  // namespace rdmascope::simd

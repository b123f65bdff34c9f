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

 private:
  /// Counters whose sum can make a field.
  struct Candidate {
    std::vector<std::uint32_t> summands;
    std::uint8_t shift = 0;  ///< 2 if octets must become words.
  };

  /// For each field, the best first. Once one has been read, those behind it are out: a failed read must not make the
  /// field jump to another count.
  std::array<std::vector<Candidate>, PmaView::kFields> candidates_;
  std::array<std::size_t, PmaView::kFields> usable_{};  ///< How many of a field's candidates may still serve.
  LaneArray<std::uint64_t> wide_{PmaView::kFields};
  LaneArray<std::uint64_t> shifts_{PmaView::kFields};
  LaneArray<std::uint32_t> maxima_{PmaView::kFields};
  LaneArray<std::uint32_t> narrow_{PmaView::kFields};
  PmaView view_;
};

}  // namespace rdmascope::simd

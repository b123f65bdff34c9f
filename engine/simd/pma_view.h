#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/pma.h"
#include "engine/simd/kernels.h"
#include "engine/simd/lane_array.h"

namespace rdmascope::simd {

/// Makes InfiniBand's PortCounters from one stream's totals, whatever its link layer. Fields count from the last reset.
class PmaViewer {
 public:
  explicit PmaViewer(std::span<const Counter> counters);

  /// The fields, stopped at their maxima. One is null if it has no source or its read failed. Allocates nothing.
  const PmaView& view(const std::uint64_t* totals, const std::uint64_t* origins, const Flags* flags) noexcept;

  /// The same for a poller, which shows it every frame: `any` is the union of the flags, and `totals` a LaneArray.
  /// Origins move only in a frame that is flagged, so an ordinary frame takes one vector loop.
  const PmaView& view_next(const std::uint64_t* totals, const std::uint64_t* origins, const Flags* flags,
                           Flags any) noexcept {
    if ((any & ~kSaturated) != 0 || !plan_holds_) [[unlikely]] {
      return view(totals, origins, flags);
    }
    narrower_.narrow(plan_, totals, output_.view.values.data());
    output_.view.known = known_;
    return output_.view;
  }

  /// A field of the last view() before it was narrowed, as PortCountersExtended has it.
  [[nodiscard]] std::optional<std::uint64_t> extended(std::size_t field) const noexcept;

 private:
  /// Counters whose sum can make a field.
  struct Candidate {
    std::vector<std::uint32_t> summands;
    std::uint8_t shift = 0;  ///< 2 if octets must become words.
  };

  void plan_gather();

  /// The kernel writes whole vectors.
  struct alignas(64) Output {
    PmaView view;
    std::array<std::uint32_t, padded_lanes(PmaView::kFields) - PmaView::kFields> spare;
  } output_{};
  Narrower narrower_ = choose_narrower();
  FieldPlan plan_;  ///< For each field's best candidate.
  bool plan_holds_ = false;
  std::uint32_t known_ = 0;

  /// For each field, the best first. Once one has been read, those behind it are out: a failed read must not make the
  /// field jump to another count.
  std::array<std::vector<Candidate>, PmaView::kFields> candidates_;
  std::array<std::size_t, PmaView::kFields> usable_{};  ///< How many of a field's candidates may still serve.
  std::array<std::uint64_t, PmaView::kFields> wide_{};
  std::vector<GatherStep> steps_;
  LaneArray<std::uint64_t> shuffles_{0};
  LaneArray<std::uint64_t> bases_{PmaView::kFields};
  LaneArray<std::uint64_t> shifts_{PmaView::kFields};
  LaneArray<std::uint64_t> maxima_{PmaView::kFields};
};

}  // namespace rdmascope::simd

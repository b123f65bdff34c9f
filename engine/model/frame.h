#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/base/nanos.h"

namespace rdmascope {

/// What is known about one value in one frame. The bits are stored in rings and captures.
using Flags = std::uint8_t;
inline constexpr Flags kSaturated = 1;  ///< Stuck at its maximum: a lower bound, with an unknown rate.
inline constexpr Flags kReset = 2;      ///< It restarted since the last frame; counts may have been lost.
inline constexpr Flags kMissing = 4;    ///< The read failed. The value is the last total and must be shown as null.
inline constexpr Flags kUncertain = 8;  ///< The increase is implausible, or the gap could have hidden a wrap.

struct FlagName {
  Flags flag;
  std::string_view name;
};
inline constexpr std::array<FlagName, 4> kFlagNames{
    {{kSaturated, "saturated"}, {kReset, "reset"}, {kMissing, "missing"}, {kUncertain, "uncertain"}}};

struct FrameHeader {
  std::uint64_t seq = 0;
  Nanos time_ns = 0;         ///< Unix time at the start of the read.
  Nanos read_ns = 0;         ///< How long the read took.
  std::uint64_t lost = 0;    ///< Frames that were published just before this one and that this reader missed.
  std::uint32_t missed = 0;  ///< Deadlines that the poller skipped just before this frame.
  Flags flags = 0;           ///< The union of its values' flags.
};

/// The PMA view of one frame: a value for each of kPmaFields.
struct PmaView {
  static constexpr std::size_t kFields = 18;
  std::array<std::uint32_t, kFields> values{};
  std::uint32_t known = 0;  ///< Bit i is clear if field i is null.
};

/// Consecutive frames of one stream, in someone else's memory. Rows are frames and columns are counters.
struct FrameBlock {
  std::size_t frames = 0;
  std::size_t counters = 0;
  const FrameHeader* headers = nullptr;
  const std::uint64_t* values = nullptr;
  const Flags* flags = nullptr;
  const PmaView* pma = nullptr;  ///< One a frame, or null if the schema has no PMA view.

  [[nodiscard]] const std::uint64_t* values_of(std::size_t frame) const noexcept { return values + frame * counters; }
  [[nodiscard]] const Flags* flags_of(std::size_t frame) const noexcept { return flags + frame * counters; }
};

}  // namespace rdmascope

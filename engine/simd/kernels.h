#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/model/counter.h"
#include "engine/model/frame.h"

/// The vector loops, built for every instruction set and chosen at run time. Every array that they take is aligned to
/// 64 bytes and padded with padded_lanes(), as LaneArray is.
namespace rdmascope::simd {

/// Neighbouring counters of one kind.
struct Run {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  Behaviour behaviour = Behaviour::wraps;
  std::uint64_t mask = 0;
  std::uint64_t small_wrap = 0;  ///< A wrap that adds no more than this needs no look at the recent rate.
  double most_per_ns = 0;
  Nanos slack_ns = 0;  ///< How much older than its read a value may be.
  Nanos wrap_ns = 0;   ///< The least time in which it could go all the way round.

  /// The most that it could have counted between two reads `elapsed` apart.
  [[nodiscard]] std::uint64_t limit(Nanos elapsed) const noexcept {
    // Keeps the totals far from overflow between the extender's checks for it.
    constexpr double kCeiling = 0x1p56;
    const double most = static_cast<double>(elapsed + slack_ns) * most_per_ns;
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(most < kCeiling ? most : kCeiling));
  }
};

/// A wrap that adds this many times what the counter's recent rate predicts may have been a reset.
inline constexpr std::int64_t kSurpriseFactor = 16;

struct Batch {
  std::span<const Run> runs;
  const std::uint64_t* raw = nullptr;
  const std::uint64_t* previous = nullptr;
  std::uint64_t* totals = nullptr;
  Flags* flags = nullptr;
  const std::uint64_t* recent_totals = nullptr;  ///< The totals `recent_ns` before the previous read.
  Nanos recent_ns = 0;
  Nanos elapsed_ns = 0;
  std::uint8_t* rare = nullptr;  ///< Set to 1 for each lane that needs a closer look.
};

/// What the fast loop knows of each lane, so that it need know nothing of runs.
struct FastLanes {
  std::size_t count = 0;
  std::size_t plain = 0;                  ///< The lanes below this one all wrap, and need only `excess`.
  const std::uint64_t* excess = nullptr;  ///< The bits that no ordinary increase has set.
  const std::uint64_t* tops = nullptr;    ///< The reading at which it sticks.
  const std::uint64_t* kept = nullptr;    ///< 0 if it clears on read, else all ones.
};

/// The loop of nearly every frame: adds the increases to the totals, and returns true if every one was small and none
/// reached a maximum. Otherwise it leaves the totals as they were, and the frame is one for advance().
using AddFast = bool (*)(const FastLanes& lanes, const std::uint64_t* raw, const std::uint64_t* previous,
                         std::uint64_t* totals) noexcept;
/// The version for this CPU, so that a frame pays for no dispatch.
[[nodiscard]] AddFast choose_add_fast() noexcept;

/// Adds to each total what its reading shows, taking every decrease for a wrap, and flags the readings that have
/// reached their maximum. False if it marked no lane rare and changed no flag.
[[nodiscard]] bool advance(const Batch& batch) noexcept;

/// One step of a gather: adds some lanes of one vector of totals, rearranged, to one vector of sums. Loads and
/// shuffles cost less than the CPUs' own gathers, which some microcode makes very slow.
struct GatherStep {
  std::uint32_t from = 0;  ///< The first lane of the vector of totals.
  bool last = false;       ///< The next step is for the next vector of sums.
};

/// How totals become narrow fields: field = min((sum of its totals - base) >> shift, maximum).
struct FieldPlan {
  std::span<const GatherStep> steps;
  const std::uint64_t* shuffles = nullptr;  ///< Two vectors a step, from Narrower::encode.
  const std::uint64_t* bases = nullptr;
  const std::uint64_t* shifts = nullptr;
  const std::uint64_t* maxima = nullptr;
};

/// The versions for this CPU.
struct Narrower {
  std::size_t lanes = 0;  ///< In a vector.
  /// Makes a step's two vectors from the lane that each sum takes, or -1 for none.
  void (*encode)(const std::int64_t* sources, std::uint64_t* shuffle) noexcept = nullptr;
  /// Writes whole vectors. No sum may reach 2^63.
  void (*narrow)(const FieldPlan& plan, const std::uint64_t* totals, std::uint32_t* fields) noexcept = nullptr;
};
[[nodiscard]] Narrower choose_narrower() noexcept;

}  // namespace rdmascope::simd

#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/base/prefetch.h"
#include "engine/model/counter.h"
#include "engine/model/frame.h"
#include "engine/simd/kernels.h"
#include "engine/simd/lane_array.h"

namespace rdmascope::simd {

/// Puts counters of one kind next to one another. An Extender is right in any order, and fastest in this one.
void order_for_speed(std::vector<Counter>& counters);

/// Turns one stream's raw readings into 64-bit totals that never fall, by the rules of doc/counters.md.
///
/// An ordinary frame takes one flat vector loop. One with a wrap or a newly saturated counter takes a vector loop that
/// knows each run's width. The rules themselves are in settle(), which sees only the lanes that are rare even there.
/// Nothing allocates after construction. Times are on any one clock that never runs backwards.
class Extender {
 public:
  /// All that one counter needs to go on in another Extender.
  struct Memory {
    std::uint64_t total = 0;
    std::uint64_t origin = 0;
    std::uint64_t reading = 0;
    Nanos read_at = 0;
    bool ever_read = false;
    bool reset = false;  ///< The device has restarted since.
    Flags untold = 0;    ///< Of reads that no frame has told of yet.
  };

  /// `rate_bps` is the port's, or 0 if unknown.
  Extender(std::span<const Counter> counters, std::uint64_t rate_bps);

  /// Where the next readings go. It moves after each extension.
  [[nodiscard]] std::span<std::uint64_t> raw() noexcept { return {raw_, count_}; }
  /// Nonzero for a reading that failed. Only extend_partial() looks at it, and clears it.
  [[nodiscard]] std::span<std::uint8_t> errors() noexcept { return {errors_.data(), count_}; }

  // Each takes a read that began at `start` and ended at `end`, and returns the union of the frame's flags.
  Flags extend(Nanos start, Nanos end) noexcept {
    // From the start of the last read to the end of this one: either may have been held up half-way.
    const Nanos elapsed = end - previous_start_;
    const bool may_be_fast = !needs_review_ && elapsed >= fast_from_ && elapsed < safe_gap_;
    if (!may_be_fast || !add_fast_(fast_, raw_, previous_, totals_.data())) [[unlikely]] {
      extend_slow(start, end);
    }
    std::swap(raw_, previous_);
    previous_start_ = start;
    if (--frames_to_snapshot_ == 0) [[unlikely]] {
      remember_totals(start, elapsed);
    }
    return any_flags_;
  }
  Flags extend_partial(Nanos start, Nanos end) noexcept;
  /// A read that failed as a whole.
  Flags extend_failed(Nanos start, Nanos end) noexcept;

  /// Starts to fetch the beginning of what an ordinary frame reads. The CPU follows on from there by itself.
  void prefetch_frame() const noexcept {
    const std::size_t bytes = std::min<std::size_t>(count_, 64) * sizeof(std::uint64_t);
    for (const std::uint64_t* lanes : {totals_.data(), fast_.excess}) prefetch(lanes, bytes);
    for (const std::uint64_t* lanes : {raw_, previous_}) prefetch(lanes, bytes);
  }

  /// The device says that its counters have restarted, which overrides the arithmetic on the next readings.
  void note_reset() noexcept;
  /// Each counter's next value is uncertain.
  void note_doubt() noexcept;

  [[nodiscard]] std::span<const std::uint64_t> totals() const noexcept { return {totals_.data(), count_}; }
  [[nodiscard]] std::span<const Flags> flags() const noexcept { return {flags_.data(), count_}; }
  /// The part of each total that was counted before the counter's last reset.
  [[nodiscard]] std::span<const std::uint64_t> origins() const noexcept { return {origins_.data(), count_}; }

  /// The least time in which one of its counters could wrap or, if it clears on read, fill.
  [[nodiscard]] Nanos shortest_wrap() const noexcept { return shortest_wrap_; }

  [[nodiscard]] Memory save(std::size_t counter) const;
  void restore(std::size_t counter, const Memory& memory);

 private:
  /// What a lane remembers while the kernels' assumption, a good reading in the last frame, does not hold for it.
  struct Lane {
    Nanos read_at = 0;      ///< Valid while `unsettled`.
    Nanos known_since = 0;  ///< Its first reading: a recent rate from before that means nothing.
    bool unsettled = true;
    bool ever_read = false;
    bool reset = false;
    bool inherited = false;  ///< Its last good reading was another Extender's.
    Flags untold = 0;
    std::uint8_t dips = 0;
  };

  void extend_slow(Nanos start, Nanos end) noexcept;
  void set_fast_limits(Nanos interval) noexcept;
  void review(Nanos start, Nanos end) noexcept;
  void unsettle(std::size_t i) noexcept;
  Flags settle(std::size_t i, const Run& run, Nanos start, Nanos end) noexcept;
  Flags count(std::size_t i, const Run& run, Nanos elapsed) noexcept;
  Flags restart(std::size_t i, const Run& run, Nanos elapsed) noexcept;
  Flags add(std::size_t i, std::uint64_t increase) noexcept;
  [[nodiscard]] bool surprising(std::size_t i, const Run& run, std::uint64_t increase, Nanos elapsed) const noexcept;
  void remember_totals(Nanos start, Nanos elapsed) noexcept;

  // What an ordinary frame touches comes first.
  std::size_t count_;
  LaneArray<std::uint64_t> totals_;
  std::uint64_t* raw_;
  std::uint64_t* previous_;
  Nanos previous_start_ = 0;
  Nanos fast_from_ = 0;  ///< `fast_` holds for reads that are at least this far apart.
  Nanos safe_gap_;
  unsigned frames_to_snapshot_ = 1;
  bool needs_review_ = true;  ///< Some lane is unsettled or has a flag that lasts one frame.
  Flags any_flags_ = 0;
  AddFast add_fast_ = choose_add_fast();
  FastLanes fast_;

  std::vector<Run> runs_;
  Nanos shortest_wrap_;
  LaneArray<std::uint64_t> readings_;  ///< `raw_` and `previous_`, which swap.
  LaneArray<std::uint64_t> excess_;
  LaneArray<std::uint64_t> tops_;
  LaneArray<std::uint64_t> kept_;
  LaneArray<Flags> flags_;
  LaneArray<std::uint8_t> errors_;
  LaneArray<std::uint8_t> rare_;
  std::vector<std::uint64_t> origins_;
  std::vector<Lane> lanes_;

  /// Two snapshots of the totals. The recent rate is measured from the older.
  struct Snapshot {
    LaneArray<std::uint64_t> totals;
    Nanos at = 0;
  } older_, newer_;
  bool has_snapshot_ = false;
};

}  // namespace rdmascope::simd

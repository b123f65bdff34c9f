#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/cadence.h"
#include "engine/analysis/screen.h"
#include "engine/model/roles.h"

namespace rdmascope::analysis {

/// One signal of one stream: totals in, intervals out.
///
/// A counter that is read more often than it is refreshed stands still and then jumps. Its intervals run from one
/// change to the next. If it does not declare a refresh period, a lone jump is held back until it is clear whether
/// more follow at a steady pace.
class Channel {
 public:
  Channel(Signal signal, RoleSum sum, Nanos declared_refresh_ns, std::uint64_t rate_bps);

  /// `traffic` are the stream's byte channels that have read this block already. They help to tell a stale counter.
  void read(const FrameBlock& block, std::span<const Beat> beats, Nanos period, std::span<const Channel> traffic,
            bool flagged);

  /// Moves the intervals that can no longer change to `ready`; all of them if `last`.
  void take(std::vector<Interval>& ready, bool last);

  /// The next reading is only a baseline.
  void restart() noexcept;

  [[nodiscard]] Signal signal() const noexcept { return signal_; }
  [[nodiscard]] const RoleSum& sum() const noexcept { return sum_; }
  [[nodiscard]] Nanos resolution(Nanos period) const noexcept;
  /// 0 unless it was found to refresh slowly.
  [[nodiscard]] Nanos learnt_refresh() const noexcept { return learnt_; }
  [[nodiscard]] std::optional<Nanos> held() const noexcept;

 private:
  static constexpr std::size_t kNothing = ~std::size_t{0};

  [[nodiscard]] std::uint64_t total(const std::uint64_t* values) const noexcept;
  [[nodiscard]] Flags flags_of(const FrameBlock& block, std::size_t frame) const noexcept;
  [[nodiscard]] Nanos refresh() const noexcept;
  [[nodiscard]] bool ends_in_growth() const noexcept;

  [[nodiscard]] bool stirs_at(const FrameBlock& block, std::size_t frame) const noexcept;
  [[nodiscard]] bool catches_up(Nanos time, std::uint64_t reading) const noexcept;

  std::size_t read_plain(const FrameBlock& block, std::span<const Beat> beats, std::size_t frame);
  void step(Nanos time, std::uint64_t reading, Trust trust);
  void irregular_step(Nanos time, std::uint64_t reading, Beat beat, Flags flags);
  void push(Nanos start, Nanos end, double amount, Trust trust);
  void push_stale(Nanos end, double amount);
  void stand_still_until(Nanos time);
  void watch_jump(std::uint64_t growth);
  void weigh_jumps();
  void learn(Nanos refresh);

  Signal signal_;
  RoleSum sum_;
  bool bytes_;
  double scale_;
  Screen screen_;
  Nanos declared_;
  Nanos learnt_ = 0;
  Nanos period_ = 0;
  Nanos sibling_refresh_ = 0;

  bool based_ = false;
  bool fresh_ = false;    ///< It has changed in two samples running.
  bool broken_ = false;   ///< A skipped frame was flagged.
  bool gapped_ = false;   ///< A reading is missing since the baseline.
  bool changed_ = false;  ///< Since the baseline, whose own age is unknown.
  bool idle_ = false;     ///< A stale counter has let a refresh pass without a change.
  bool virgin_ = true;    ///< No interval has been made.
  std::uint64_t reading_ = 0;
  Nanos read_at_ = 0;
  Nanos changed_at_ = 0;
  Nanos wary_until_ = 0;  ///< Just after a reset, which may have been a bad reading that the next one undoes.
  Nanos cursor_ = 0;      ///< The end of the last interval. It stood still from here to `read_at_`.
  double carried_ = 0;
  bool witnessed_ = false;  ///< The traffic changed in this very sample, so a jump in it is real.
  Nanos unwitnessed_at_ = 0;

  std::vector<Interval> out_;
  std::size_t held_ = kNothing;  ///< The index in `out_` of the first jump that is held back.
};

}  // namespace rdmascope::analysis

#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/driver.h"
#include "engine/model/frame.h"

/// A port whose true counts are known, and which knows what each of its readings could have told a reader.
namespace rdmascope::model {

inline constexpr std::uint64_t kRateBps = 100'000'000'000;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(std::mt19937_64(seed)()) {}
  /// From the high bits, which are the good ones of this generator.
  std::uint64_t below(std::uint64_t bound) { return static_cast<__uint128_t>(engine_()) * bound >> 64; }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  /// Every order of magnitude up to 2^bits is as likely.
  std::uint64_t of_any_size(unsigned bits) { return below(std::uint64_t{2} << below(bits)); }

 private:
  /// Knuth's MMIX. A step takes some fifty numbers, so it must be quick.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005, 1442695040888963407, 0> engine_;
};

/// What has happened to a counter's readings since its last frame with a value.
struct History {
  bool broken = false;     ///< Their differences are not the truth's.
  bool invisible = false;  ///< And honest traffic could have given the same readings.
  bool announced = false;  ///< The device, or its return, told of a reset.
  bool torn = false;
  Flags flags = 0;  ///< Of the frames.
};

class Register {
 public:
  Register(Counter description, Dice& dice)
      : counter(std::move(description)),
        per_ns_(max_per_second(counter, kRateBps) / 1e9),
        wide_sum_(counter.name == "wide_sum") {
    const std::uint64_t top = counter.mask() >> (counter.bits == 64 ? 1 : 0);
    if (counter.behaviour == Behaviour::wraps) held_ = top - dice.of_any_size(std::min(36, counter.bits - 1));
  }

  const Counter counter;
  History history;
  std::uint64_t truth = 0;  ///< All that it had counted as of its last reading.
  std::uint64_t wraps = 0;

  void count_until(Nanos now, Dice& dice) {
    if (dice.one_in(200)) load_ = dice.one_in(3) ? 0 : 1 / static_cast<double>(1 + dice.of_any_size(24));
    if (counted_at_ != 0) owed_ += static_cast<double>(now - counted_at_) * per_ns_ * load_;
    counted_at_ = now;
    if (now - refreshed_at_ < counter.refresh_ns) return;  // Until then it shows a stale value.
    const auto whole = static_cast<std::uint64_t>(owed_);
    owed_ -= static_cast<double>(whole);
    counted_ += whole;
    held_ += whole;
    refreshed_at_ = now;
  }

  void reset() {
    counted_ += static_cast<std::uint64_t>(owed_);
    owed_ = 0;
    held_ = 0;
    ++epoch_;
  }

  /// A reading that reaches the engine. A torn one has its halves from either side of a carry.
  std::uint64_t read(Nanos start, Nanos end, bool announced, Dice& dice) {
    Reading now{.value = std::min(held_, counter.mask()), .truth = counted_, .epoch = epoch_, .start = start};
    if (counter.behaviour == Behaviour::wraps) now.value = wide_sum_ ? held_ : held_ & counter.mask();
    if (counter.behaviour == Behaviour::clears_on_read) held_ = 0;
    if (counter.behaviour == Behaviour::gauge) return truth = dice.below(1000);
    if (counter.bits > 32 && dice.one_in(3000)) {
      now.value = (now.value + (now.value < kCarry || dice.one_in(2) ? kCarry : -kCarry)) & counter.mask();
      now.torn = true;
    }
    if (announced) {
      history.broken = history.announced = true;
      // After a reading that was torn high, a counter that outlived its device looks like one that restarted.
      history.torn |= std::ranges::any_of(baselines_, &Reading::torn);
      baselines_.clear();
    }
    history.torn |= now.torn;
    history.broken |= counter.behaviour != Behaviour::wraps && now.value == counter.mask();
    for (const Reading& before : baselines_) compare(before, now, end);
    if (baselines_.size() > kMostDips) baselines_.erase(baselines_.begin());
    baselines_.push_back(now);
    truth = counted_;
    return now.value;
  }

  /// A frame has shown its last reading.
  void shown() {
    history = {};
    if (!baselines_.empty()) baselines_.erase(baselines_.begin(), baselines_.end() - 1);
  }

 private:
  static constexpr std::uint64_t kCarry = std::uint64_t{1} << 32;
  static constexpr std::size_t kMostDips = 3;

  struct Reading {
    std::uint64_t value, truth, epoch;
    Nanos start;
    bool torn = false;
  };

  void compare(const Reading& before, const Reading& now, Nanos end) {
    const std::uint64_t mask = counter.mask();
    const bool fell = (now.value & mask) < (before.value & mask);
    history.torn |= before.torn;
    if (before.epoch == now.epoch && !before.torn && !now.torn) {
      if (counter.behaviour != Behaviour::wraps) return;
      wraps += fell ? 1 : 0;
      history.broken |= now.truth - before.truth > mask / 2;
      return;
    }
    history.broken = true;
    // As doc/counters.md allows: four times the line rate, for bonds, and 100 us for hardware that counts in batches.
    const double possible = 4 * per_ns_ * static_cast<double>(end - before.start + counter.refresh_ns + 100'000);
    const std::uint64_t step = (now.value - before.value) & mask;
    const bool could_wrap = counter.behaviour == Behaviour::wraps && step <= mask / 2;
    history.invisible |= counter.behaviour == Behaviour::clears_on_read ||
                         (static_cast<double>(step) <= possible && (!fell || could_wrap));
  }

  double per_ns_;
  bool wide_sum_;
  double load_ = 0.5;
  double owed_ = 0;
  Nanos counted_at_ = 0;
  Nanos refreshed_at_ = 0;
  std::uint64_t counted_ = 0;
  std::uint64_t held_ = 0;  ///< Since its last reset, before the width cuts it.
  std::uint64_t epoch_ = 0;
  std::vector<Reading> baselines_;  ///< The readings that the engine may be counting from.
};

inline std::vector<Counter> every_kind_of_counter() {
  return {
      {.name = "wraps24", .role = "cnp_sent", .unit = Unit::packets, .bits = 24},
      {.name = "wraps32", .unit = Unit::events, .bits = 32},
      {.name = "wide_sum", .unit = Unit::events, .bits = 32},
      {.name = "stale32", .role = "ecn_marked_rx", .unit = Unit::packets, .bits = 32, .refresh_ns = 10 * kMillisecond},
      {.name = "wraps40", .unit = Unit::bytes, .bits = 40},
      {.name = "wraps48", .role = "rx_bytes", .unit = Unit::bytes, .bits = 48},
      {.name = "wraps56", .unit = Unit::packets, .bits = 56},
      {.name = "stale64", .unit = Unit::bytes, .refresh_ns = kSecond},
      {.name = "sticks4", .unit = Unit::events, .bits = 4, .behaviour = Behaviour::saturates},
      {.name = "sticks16", .unit = Unit::events, .bits = 16, .behaviour = Behaviour::saturates},
      {.name = "sticks32",
       .role = "tx_bytes",
       .unit = Unit::bytes,
       .scale = {4, 1},
       .bits = 32,
       .behaviour = Behaviour::saturates},
      {.name = "clears24", .unit = Unit::packets, .bits = 24, .behaviour = Behaviour::clears_on_read},
      {.name = "gauge", .unit = Unit::flows, .bits = 32, .behaviour = Behaviour::gauge}};
}

}  // namespace rdmascope::model

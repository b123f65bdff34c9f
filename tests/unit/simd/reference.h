#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/frame.h"
#include "engine/model/roles.h"

namespace rdmascope {

/// The rules of doc/counters.md for one counter, written plainly and sharing no code with the extender.
class ReferenceCounter {
 public:
  ReferenceCounter(Counter counter, std::uint64_t rate_bps)
      : counter_(std::move(counter)), per_ns_(max_per_second(counter_, rate_bps) / 1e9) {}

  std::uint64_t total = 0;

  void note_reset() { device_reset_ = true; }

  Flags read(std::optional<std::uint64_t> reading, Nanos start, Nanos end) {
    Flags flags = reading ? judge(*reading, end - read_at_) : kMissing;
    if (flags != kMissing) {
      const bool sticks = counter_.behaviour == Behaviour::saturates || counter_.behaviour == Behaviour::clears_on_read;
      if (sticks && *reading == counter_.mask()) flags |= kSaturated;
      last_ = reading;
      read_at_ = start;
      dips_ = 0;
      device_reset_ = false;
    }
    history_.push_back({start, last_ ? std::optional(total) : std::nullopt});
    return flags;
  }

 private:
  Flags judge(std::uint64_t reading, Nanos elapsed) {
    const Nanos age = elapsed + counter_.refresh_ns + 100'000;
    const auto possible = static_cast<std::uint64_t>(std::min(static_cast<double>(age) * (per_ns_ * 4), 0x1p56));
    if (!last_ || counter_.behaviour == Behaviour::gauge) {
      total = reading;
      return 0;
    }
    if (counter_.behaviour == Behaviour::clears_on_read) {
      return grow(reading) | (reading > possible ? kUncertain : 0) | (device_reset_ ? kReset : 0);
    }
    if (!device_reset_ && counter_.behaviour == Behaviour::saturates && reading >= *last_) {
      return grow(reading - *last_) | (reading - *last_ > possible ? kUncertain : 0);
    }
    if (!device_reset_ && counter_.behaviour == Behaviour::wraps) {
      const std::uint64_t step = (reading - *last_) & counter_.mask();
      const double wrap_ns = (static_cast<double>(counter_.mask()) + 1) / per_ns_;
      const bool hidden = wrap_ns < 0x1p62 && age >= static_cast<Nanos>(wrap_ns);
      if (reading >= *last_) return grow(step) | (hidden || step > possible ? kUncertain : 0);
      if (step <= possible && step <= counter_.mask() / 2) {
        const bool doubtful = hidden || far_above_recent_rate(step, elapsed);
        return grow(step) | (doubtful ? kUncertain : 0);
      }
    }
    if (reading <= possible) return grow(reading) | kReset;
    return device_reset_ || ++dips_ > 3 ? kReset : kMissing;
  }

  /// The recent rate is taken over the last 64 to 128 frames.
  [[nodiscard]] bool far_above_recent_rate(std::uint64_t step, Nanos elapsed) const {
    const std::size_t blocks = (history_.size() - 1) / 64;
    const auto& [then, total_then] = history_[blocks == 0 ? 0 : (blocks - 1) * 64];
    if (!total_then || read_at_ <= then || step <= std::max<std::uint64_t>(4095, counter_.mask() >> 16)) return false;
    return Wide{step} * static_cast<Wide>(read_at_ - then) / 16 >
           Wide{total - *total_then} * static_cast<Wide>(elapsed);
  }

  Flags grow(std::uint64_t step) {
    const bool overflows = step > UINT64_MAX - total;
    total = overflows ? UINT64_MAX : total + step;
    return overflows ? kSaturated : 0;
  }

  Counter counter_;
  double per_ns_;
  std::optional<std::uint64_t> last_;
  Nanos read_at_ = 0;
  int dips_ = 0;
  bool device_reset_ = false;
  std::vector<std::pair<Nanos, std::optional<std::uint64_t>>> history_;
};

}  // namespace rdmascope

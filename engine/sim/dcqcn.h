#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/base/nanos.h"

/// DCQCN's three parties: the switch that marks, the receiver that notifies and the sender that reacts.
/// doc/internals.md gives the source of each parameter. Rates are shares of the line rate, and amounts of data are the
/// nanoseconds that they take on the line, so that one set of parameters serves every speed.
namespace rdmascope::sim {

inline constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

/// The probability that a packet leaving a queue of this length is marked.
[[nodiscard]] inline double marking_probability(double queued) noexcept {
  constexpr double kMin = 8 * kMicrosecond;    // 40 KB at 40 Gb/s.
  constexpr double kMax = 200 * kMicrosecond;  // 1000 KB.
  return std::clamp((queued - kMin) / (kMax - kMin), 0.0, 1.0);
}

/// The receiver's side of one flow: a CNP for each interval in which a marked packet arrived.
class NotificationPoint {
 public:
  void marked() noexcept { owed_ = true; }
  [[nodiscard]] bool owes_cnp() const noexcept { return owed_; }

  /// Whether a CNP leaves now.
  bool notify(Nanos now) noexcept {
    if (!owed_ || now < quiet_until_) return false;
    owed_ = false;
    quiet_until_ = now + kInterval;
    return true;
  }

 private:
  static constexpr Nanos kInterval = 50 * kMicrosecond;

  Nanos quiet_until_ = 0;
  bool owed_ = false;
};

/// The sender's rate limiter.
class ReactionPoint {
 public:
  [[nodiscard]] double rate() const noexcept { return rate_; }
  [[nodiscard]] Nanos next_increase() const noexcept { return next_increase_; }

  void cut(Nanos now) noexcept {
    const Nanos quiet_periods = (now - last_cut_) / kAlphaPeriod;
    alpha_ = next_increase_ == kNever ? 1 : alpha_ * std::pow(1 - kGain, quiet_periods);
    // A run of cuts with no increase between them is one event: the target stays the rate from before it.
    if (stage_ > 0) target_ = rate_;
    rate_ = std::max(kLeastRate, rate_ * (1 - alpha_ / 2));
    alpha_ += kGain * (1 - alpha_);
    stage_ = 0;
    last_cut_ = now;
    next_increase_ = now + kIncreasePeriod;
  }

  /// Fast recovery towards the target, then additive and hyper increase of the target, until the limiter is released.
  void recover(Nanos now) noexcept {
    if (now < next_increase_) return;
    ++stage_;
    const int beyond = stage_ - kFastRecoveries;
    if (beyond > 0) target_ = std::min(1.0, target_ + (beyond == 1 ? kAdditiveStep : kHyperStep * (beyond - 1)));
    rate_ = (rate_ + target_) / 2;
    next_increase_ += kIncreasePeriod;
    if (rate_ > 1 - kAdditiveStep) *this = {};
  }

 private:
  static constexpr double kGain = 1.0 / 256;
  static constexpr Nanos kAlphaPeriod = 55 * kMicrosecond;
  static constexpr Nanos kIncreasePeriod = 60 * kMicrosecond;
  static constexpr int kFastRecoveries = 5;
  static constexpr double kAdditiveStep = 0.001;  // 40 Mb/s at 40 Gb/s.
  static constexpr double kHyperStep = 0.005;     // 200 Mb/s.
  static constexpr double kLeastRate = 0.0025;    // 100 Mb/s.

  double rate_ = 1;
  double target_ = 1;
  double alpha_ = 1;
  int stage_ = 0;  ///< Increases since the last cut.
  Nanos last_cut_ = 0;
  Nanos next_increase_ = kNever;
};

}  // namespace rdmascope::sim

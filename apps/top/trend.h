#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/rate/interval.h"

namespace rdmascope::top {

/// Some intervals of one signal, taken together. Rates are in the signal's unit a second.
struct Sum {
  double amount = 0;
  Nanos known_ns = 0;  ///< The time for which the amount is known.
  double highest = -1;

  /// Adds `length` of an interval.
  void add(const rate::Interval& interval, Nanos length) noexcept;
  Sum& operator+=(const Sum& other) noexcept;

  [[nodiscard]] std::optional<double> mean() const noexcept;
  [[nodiscard]] std::optional<double> peak() const noexcept;
};

/// A signal's past, in buckets of time.
class History {
 public:
  static constexpr std::int64_t kBuckets = 1200;

  void add(const rate::Interval& interval, Nanos bucket_ns);
  /// Buckets `first` to `last`, counted from 1970.
  [[nodiscard]] Sum sum(std::int64_t first, std::int64_t last) const;

 private:
  std::vector<Sum> buckets_;  ///< A ring; empty until it is needed.
  std::int64_t newest_ = 0;
};

/// A signal's latest rate. It goes by when intervals arrive and not by their times, so that a burst which the analysis
/// held back for a while is still shown.
class Recent {
 public:
  void add(const rate::Interval& interval) noexcept { arriving_.add(interval, interval.length()); }

  /// Makes value() that of the last `ticks` ticks. If nothing came in them, the value before lasts for `timeout`.
  void tick(Nanos now, std::size_t ticks, Nanos timeout);
  [[nodiscard]] const Sum& value() const noexcept { return value_; }

 private:
  Sum arriving_;
  std::vector<Sum> ticks_;
  Sum value_;
  Nanos arrived_ = 0;
};

}  // namespace rdmascope::top

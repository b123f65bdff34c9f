#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "engine/analysis/report.h"

namespace rdmascope::analysis {

/// Neighbouring intervals taken together. Rates are a second.
struct Bucket {
  static constexpr float kNoLow = std::numeric_limits<float>::infinity();

  Nanos start_ns = 0;
  Nanos end_ns = 0;
  Nanos known_ns = 0;
  double amount = 0;
  double weighted = 0;  ///< The sum of each amount times its rate.
  float low = kNoLow;   ///< Of the exact intervals, like the peak.
  float peak = -1;

  [[nodiscard]] bool known() const noexcept { return known_ns > 0; }
  [[nodiscard]] bool has_extremes() const noexcept { return peak >= 0; }
  [[nodiscard]] double mean() const noexcept { return known() ? amount * 1e9 / static_cast<double>(known_ns) : 0; }
  /// The rate at which the average byte travelled. Idle time does not lower it.
  [[nodiscard]] double busy() const noexcept { return amount > 0 ? weighted / amount : 0; }
};

/// The whole of `buckets` as one.
[[nodiscard]] Bucket sum_of(std::span<const Bucket> buckets);

/// One signal's past in bounded memory: single intervals near the moments that matter, and wider buckets the
/// further from them. Amounts and extremes survive.
class Series {
 public:
  struct Detail {
    std::span<const Nanos> moments;  ///< Ascending.
    std::size_t buckets = 0;         ///< How many may be left.
    /// From `even_from` on, no bucket grows wider than `widest`. What that takes comes on top of `buckets`.
    Nanos even_from = std::numeric_limits<Nanos>::max();
    Nanos widest = 1;
  };

  void append(std::span<const Interval> intervals);
  void forget_before(Nanos time);
  void thin(const Detail& detail);
  /// Whether it has doubled since it was last thinned to `buckets`.
  [[nodiscard]] bool crowded(std::size_t buckets) const noexcept;

  /// What lies between two times. A bucket that is partly inside counts in proportion, and gives no extremes.
  [[nodiscard]] Bucket between(Nanos from, Nanos to) const;
  /// The buckets that lie at least partly between two times.
  [[nodiscard]] std::span<const Bucket> touching(Nanos from, Nanos to) const;
  [[nodiscard]] std::span<const Bucket> all() const noexcept { return buckets_; }

 private:
  void merge(const Detail& detail);

  std::vector<Bucket> buckets_;
  std::size_t thinned_to_ = 0;
  int sharpness_ = 8;  ///< A bucket is at most its distance from a moment over 2 to this power wide.
};

}  // namespace rdmascope::analysis

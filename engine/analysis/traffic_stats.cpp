#include "engine/analysis/traffic_stats.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rdmascope::analysis {
namespace {

constexpr unsigned kSamplesSustained = 8;

}  // namespace

void Histogram::add(double value, double weight) {
  // A double's exponent and first bits are a logarithm that costs a shift.
  const std::uint64_t bin = (std::bit_cast<std::uint64_t>(value + 1) >> (52 - kStepBits)) - (1023U << kStepBits);
  std::unique_ptr<Octave>& octave = octaves_[std::min<std::uint64_t>(bin >> kStepBits, octaves_.size() - 1)];
  if (!octave) [[unlikely]] {
    octave = std::make_unique<Octave>();
  }
  Bin& counts = (*octave)[bin % octave->size()];
  counts.weight += weight;
  counts.sum += value * weight;
}

double Histogram::quantile(double fraction) const {
  std::vector<Bin> bins;
  double total = 0;
  for (const auto& octave : octaves_) {
    if (octave) std::ranges::copy_if(*octave, std::back_inserter(bins), [](const Bin& bin) { return bin.weight > 0; });
  }
  for (const Bin& bin : bins) total += bin.weight;
  double below = 0;
  for (const Bin& bin : bins) {
    below += bin.weight;
    if (below >= fraction * total) return bin.sum / bin.weight;
  }
  return 0;
}

void TrafficStats::LengthStats::add(Nanos length) {
  histogram.add(static_cast<double>(length), 1);
  ++lengths.count;
  lengths.longest_ns = std::max(lengths.longest_ns, length);
}

Lengths TrafficStats::LengthStats::summary() const {
  Lengths result = lengths;
  result.p50_ns = std::llround(histogram.quantile(0.5));
  result.p99_ns = std::llround(histogram.quantile(0.99));
  return result;
}

/// The last interval has filled the second, and what is over goes into the next.
void TrafficStats::end_second(const Interval& interval) {
  const Nanos over = second_.length - kSecond;
  const double per_second = interval.rate();
  second_ = {second_.bytes - per_second * to_seconds(over), kSecond};
  summary_.peak_1s_bps = std::max({summary_.peak_1s_bps, second_.bps(), over >= kSecond ? 8 * per_second : 0});
  second_ = {per_second * to_seconds(over % kSecond), over % kSecond};
}

void TrafficStats::add(std::span<const Interval> intervals, std::uint64_t rate_bps) {
  for (const Interval& interval : intervals) {
    summary_.bytes += interval.amount;
    if (rate_bps != 0) {
      splitter_.add(interval, rate_bps, [&](bool burst, Nanos length) { (burst ? bursts_ : gaps_).add(length); });
    }
    if (interval.trust == Trust::none) continue;
    const double bps = 8 * interval.rate();
    rates_.add(bps, static_cast<double>(interval.length()));
    if (bps > summary_.peak_bps && interval.trust == Trust::exact) {
      summary_.peak_bps = bps;
      summary_.peak_at_ns = interval.start_ns;
    }
    for (Window* window : {&whole_, &second_, &run_}) {
      window->bytes += interval.amount;
      window->length += interval.length();
    }
    if (second_.length >= kSecond) end_second(interval);
    if (++run_samples_ % kSamplesSustained == 0) {
      sustained_bps_ = std::max(sustained_bps_, run_.bps());
      run_ = {};
    }
  }
}

std::optional<TrafficSummary> TrafficStats::summary() const {
  if (whole_.length == 0) return std::nullopt;
  TrafficSummary result = summary_;
  result.mean_bps = whole_.bps();
  result.peak_1s_bps = std::max(result.peak_1s_bps, result.mean_bps);
  // A peak is never below an average, even if no single sample could be trusted.
  result.peak_bps = std::max(result.peak_bps, result.peak_1s_bps);
  result.p50_bps = std::min(rates_.quantile(0.5), result.peak_bps);
  result.p90_bps = std::min(rates_.quantile(0.9), result.peak_bps);
  result.p99_bps = std::min(rates_.quantile(0.99), result.peak_bps);
  result.bursts = bursts_.summary();
  result.gaps = gaps_.summary();
  return result;
}

}  // namespace rdmascope::analysis

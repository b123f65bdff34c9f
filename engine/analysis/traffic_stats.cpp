#include "engine/analysis/traffic_stats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <vector>

namespace rdmascope::analysis {
namespace {

constexpr unsigned kSamplesSustained = 8;

}  // namespace

[[gnu::noinline]] std::unique_ptr<Histogram::Octave> Histogram::new_octave() { return std::make_unique<Octave>(); }

inline void Histogram::add(double value, double weight) {
  // A double's exponent and first bits are a logarithm that costs a shift.
  const std::uint64_t bin = (std::bit_cast<std::uint64_t>(value + 1) >> (52 - kStepBits)) - (1023U << kStepBits);
  std::unique_ptr<Octave>& octave = octaves_[std::min<std::uint64_t>(bin >> kStepBits, octaves_.size() - 1)];
  if (!octave) [[unlikely]] {
    octave = new_octave();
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
void TrafficStats::end_second(Window so_far, const Interval& interval) {
  const Nanos over = so_far.length - second_began_.length - kSecond;
  const double per_second = interval.rate();
  const double bytes = so_far.bytes - second_began_.bytes - per_second * to_seconds(over);
  summary_.peak_1s_bps = std::max({summary_.peak_1s_bps, 8 * bytes, over >= kSecond ? 8 * per_second : 0});
  second_began_ = {so_far.bytes - per_second * to_seconds(over % kSecond), so_far.length - over % kSecond};
}

void TrafficStats::add(std::span<const Interval> intervals, std::uint64_t rate_bps) {
  // Copies, which the compiler can keep in registers.
  Window whole = whole_;
  rate::TrafficBursts splitter = splitter_;
  unsigned samples = samples_;
  double weighted = 0;
  for (const Interval& interval : intervals) {
    if (rate_bps != 0) {
      splitter.add(interval, rate_bps, [&](bool burst, Nanos length) { (burst ? bursts_ : gaps_).add(length); });
    }
    if (interval.trust == Trust::none) [[unlikely]] {
      untimed_bytes_ += interval.amount;
      continue;
    }
    const double bps = 8 * interval.rate();
    rates_.add(bps, static_cast<double>(interval.length()));
    if (bps > summary_.peak_bps && interval.trust == Trust::exact) [[unlikely]] {
      summary_.peak_bps = bps;
      summary_.peak_at_ns = interval.start_ns;
    }
    weighted += interval.amount * bps;
    whole.bytes += interval.amount;
    whole.length += interval.length();
    if (whole.length - second_began_.length >= kSecond) end_second(whole, interval);
    if (++samples % kSamplesSustained == 0) {
      const Window run{whole.bytes - run_began_.bytes, whole.length - run_began_.length};
      sustained_bps_ = std::max(sustained_bps_, run.bps());
      run_began_ = whole;
    }
  }
  whole_ = whole;
  splitter_ = splitter;
  samples_ = samples;
  weighted_ += weighted;
}

std::optional<TrafficSummary> TrafficStats::summary() const {
  if (whole_.length == 0) return std::nullopt;
  TrafficSummary result = summary_;
  result.bytes = whole_.bytes + untimed_bytes_;
  result.measured_ns = whole_.length;
  result.mean_bps = whole_.bps();
  result.peak_1s_bps = std::max(result.peak_1s_bps, result.mean_bps);
  // A peak is never below an average, even if no single sample could be trusted.
  result.peak_bps = std::max(result.peak_bps, result.peak_1s_bps);
  result.busy_bps = whole_.bytes > 0 ? std::min(weighted_ / whole_.bytes, result.peak_bps) : 0;
  result.p50_bps = std::min(rates_.quantile(0.5), result.peak_bps);
  result.p90_bps = std::min(rates_.quantile(0.9), result.peak_bps);
  result.p99_bps = std::min(rates_.quantile(0.99), result.peak_bps);
  result.bursts = bursts_.summary();
  result.gaps = gaps_.summary();
  return result;
}

}  // namespace rdmascope::analysis

#include "engine/analysis/dip_finder.h"

#include <algorithm>
#include <cmath>

namespace rdmascope::analysis {
namespace {

constexpr Nanos kSteadySamples = 30;
constexpr Nanos kLeastSamples = 3;
constexpr double kSteadyBand = 0.25;
constexpr double kSag = 0.6;
constexpr double kStopped = 0.05;
/// With fewer full packets in a sample, their number alone makes the rate ragged.
constexpr double kLeastBytesInSample = 4 * kPacketBytes;

}  // namespace

bool DipFinder::steady() const {
  return steady_ns_ >= std::max(kSteadySamples * resolution_, 4 * unsteady_ns_) &&
         steady_bytes_ * static_cast<double>(resolution_) >= kLeastBytesInSample * static_cast<double>(steady_ns_);
}

void DipFinder::start_over(const Interval& interval) {
  if (phase_ != Phase::steady) unsteady_ns_ += dip_.length();
  // Idleness before the first traffic says nothing of its kind.
  if (steady_bytes_ > 0) unsteady_ns_ += steady_ns_;
  phase_ = Phase::steady;
  steady_bytes_ = interval.amount;
  steady_ns_ = interval.length();
}

void DipFinder::add_one(const Interval& interval, std::vector<Burst>& ended) {
  const double usual = steady_ns_ > 0 ? steady_bytes_ / static_cast<double>(steady_ns_) : 0;
  const double expected = usual * static_cast<double>(interval.length());
  const bool level = std::abs(interval.amount - expected) <= kSteadyBand * expected;
  const bool low = interval.amount < kSag * expected;
  if (phase_ == Phase::sagging) {
    if (level) {
      const bool idle = dip_.amount < kStopped * usual * static_cast<double>(dip_.length());
      if (idle) return start_over(interval);
      phase_ = dip_.samples >= kLeastSamples ? Phase::confirming : Phase::steady;
      back_ns_ = 0;
    } else if (interval.amount > expected || dip_.length() > 2 * steady_ns_) {
      return start_over(interval);
    } else {
      dip_.end_ns = interval.end_ns;
      dip_.amount += interval.amount;
      ++dip_.samples;
      return;
    }
  }
  if (phase_ == Phase::confirming) {
    if (low) return start_over(interval);
    back_ns_ += interval.length();
    if (back_ns_ >= 3 * std::max(dip_.length(), std::min(steady_ns_, 10 * dip_.length()))) close(ended);
  } else if (level) {
    steady_bytes_ += interval.amount;
    steady_ns_ += interval.length();
  } else if (low && steady()) {
    phase_ = Phase::sagging;
    dip_ = {{interval.start_ns, interval.end_ns}, {bytes_of(direction_), Symptom::dip, direction_}, resolution_};
    dip_.amount = interval.amount;
    dip_.samples = 1;
    dip_.before = {.known_ns = steady_ns_, .amount = steady_bytes_, .weighted = steady_bytes_ * usual * 1e9};
  } else {
    if (steady()) unsteady_ns_ += interval.length();
    if (!steady()) start_over(interval);
  }
}

void DipFinder::add(std::span<const Interval> intervals, Nanos resolution, std::vector<Burst>& ended) {
  resolution_ = resolution;
  for (const Interval& interval : intervals) {
    if (interval.trust == Trust::exact) add_one(interval, ended);
  }
}

void DipFinder::close(std::vector<Burst>& ended) {
  if (phase_ == Phase::confirming && back_ns_ >= std::max(dip_.length() / 2, kLeastSamples * resolution_)) {
    dip_.covered_ns = dip_.length();
    ended.push_back(dip_);
    steady_bytes_ += steady_bytes_ * static_cast<double>(back_ns_) / static_cast<double>(steady_ns_);
    steady_ns_ += back_ns_;
  }
  phase_ = Phase::steady;
}

}  // namespace rdmascope::analysis

#include "apps/doctor/refresh.h"

#include <algorithm>

namespace rdmascope::doctor {
namespace {

constexpr std::uint64_t kBusyPackets = 4;
constexpr std::uint64_t kLargestPacket = 4096;
constexpr std::size_t kFewestGaps = 4;
constexpr std::size_t kMostGaps = 256;

}  // namespace

RefreshEstimate::RefreshEstimate(const Counter& counter)
    : busy_step_(counter.unit == Unit::bytes ? kBusyPackets * kLargestPacket / counter.scale.multiplier
                                             : kBusyPackets) {}

void RefreshEstimate::add(Nanos time, std::uint64_t total) {
  const bool changed = last_ && total != *last_;
  if (changed) {
    ++changes_;
    if (just_changed_) ++changes_in_a_row_;
    if (total - *last_ >= busy_step_) ++busy_changes_;
    if (changed_at_ && gaps_.size() < kMostGaps) gaps_.push_back(time - *changed_at_);
    changed_at_ = time;
  }
  just_changed_ = changed;
  last_ = total;
}

std::optional<Nanos> RefreshEstimate::period() const {
  if (gaps_.size() < kFewestGaps) return std::nullopt;
  if (changes_in_a_row_ * 4 >= changes_ * 3) return 0;
  if (busy_changes_ * 4 < changes_ * 3) return std::nullopt;
  // A cache expires like clockwork; bursts of traffic seldom do.
  std::vector<Nanos> gaps = gaps_;
  std::ranges::sort(gaps);
  const Nanos median = gaps[gaps.size() / 2];
  if (gaps[gaps.size() * 3 / 4] - gaps[gaps.size() / 4] > median / 4) return std::nullopt;
  return median;
}

}  // namespace rdmascope::doctor

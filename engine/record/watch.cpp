#include "engine/record/watch.h"

#include <algorithm>
#include <utility>

namespace rdmascope::record {
namespace {

constexpr double kLullShare = 0.25;
constexpr Nanos kSlowReadFactor = 4;

}  // namespace

Watch::Watch(const Trigger& trigger, const Schema& stream, Subject subject)
    : sum_(std::move(subject.sum)),
      threshold_(subject.threshold / sum_.scale.factor()),
      sign_(trigger.above ? 1 : -1),
      inclusive_(trigger.inclusive),
      duration_(trigger.duration),
      period_(stream.period_ns) {
  for (const std::uint32_t i : sum_.counters) refresh_ = std::max(refresh_, stream.counters[i].refresh_ns);
}

std::optional<double> Watch::margin_since_anchor(Wide total, const FrameHeader& header) noexcept {
  // A read that was held up saw its values at an unknown moment, and a short interval magnifies any error.
  const Nanos usual_read = std::max(std::exchange(last_read_ns_, header.read_ns), period_ / kSlowReadFactor);
  if (header.read_ns / kSlowReadFactor > usual_read) return std::nullopt;
  const Anchor now{total, header.time_ns + header.read_ns / 2};
  if (!anchor_ || total < anchor_->total) {
    anchor_ = now;
    return std::nullopt;
  }
  const Nanos elapsed = now.time - anchor_->time;
  // A copy that is refreshed seldom stands still and then jumps by what the whole wait counted.
  if (elapsed <= period_ / 2 || (total == anchor_->total && elapsed < 2 * refresh_)) return std::nullopt;
  const auto amount = static_cast<double>(total - std::exchange(anchor_, now)->total);
  return sign_ * (amount - threshold_ * static_cast<double>(std::max(elapsed, refresh_)) / kSecond);
}

bool Watch::fires(const FrameBlock& block, std::size_t frame) noexcept {
  const FrameHeader& header = block.headers[frame];
  const RoleValue value = role_value(sum_, block.values_of(frame), block.flags_of(frame));
  if (value.flags != 0) {
    anchor_.reset();
    holding_since_.reset();
    return false;
  }
  const Nanos start = anchor_ ? anchor_->time : header.time_ns;
  const auto margin =
      sum_.gauge ? sign_ * (static_cast<double>(value.total) - threshold_) : margin_since_anchor(value.total, header);
  if (!margin) return false;

  const bool holds = *margin > 0 || (inclusive_ && *margin == 0);
  if (!holding_since_) {
    if (!holds) return false;
    holding_since_ = start;
    credit_ = 0;
  }
  const double most_credit = sum_.gauge ? 0 : kLullShare * threshold_ * to_seconds(duration_);
  credit_ = std::min(credit_ + *margin, most_credit);
  const bool broken = credit_ < 0 || (!holds && most_credit == 0);
  const bool fired = holds && (anchor_ ? anchor_->time : header.time_ns) - *holding_since_ >= duration_;
  if (broken || fired) holding_since_.reset();
  return fired;
}

}  // namespace rdmascope::record

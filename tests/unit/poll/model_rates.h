#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/rate/meter.h"
#include "tests/unit/poll/model_device.h"

namespace rdmascope::model {

/// Checks the rates that readers make of the model's frames: they invent no count, and no peak that the link could not
/// carry.
class RateCheck final : public rate::IntervalSink {
 public:
  RateCheck(Dice& dice, std::uint64_t& peaks) : dice_(dice), peaks_(peaks) {}

  void begin_stream(const Schema& schema) {
    if (stream_) {
      deliver();
      meter_.end_stream(*stream_);
    }
    stream_ = stream_ ? *stream_ + 1 : 0;
    meter_.begin_stream(*stream_, schema);
  }

  /// One value of the frame that add() is about to get. `sound` is false if the device's readings hid the truth.
  void note(const Counter& counter, Nanos time_ns, std::uint64_t increase, bool sound) {
    if (counter.role.empty()) return;
    Account& account = account_of(counter.role);
    account.counter = &counter;
    account.unclaimed += static_cast<double>(increase) * counter.scale.multiplier;
    account.slack = std::max(account.slack, account.unclaimed * 1e-9);
    if (!sound) account.unsound_until = time_ns;
  }

  /// Frames go on in blocks of any size, as a live reader's do.
  void add(const FrameHeader& header, std::span<const std::uint64_t> values, std::span<const Flags> flags) {
    headers_.push_back(header);
    values_.insert(values_.end(), values.begin(), values.end());
    flags_.insert(flags_.end(), flags.begin(), flags.end());
    if (dice_.one_in(16)) deliver();
  }

 private:
  /// A counter that is read as often as it is refreshed can show two refreshes in one sample, and reads take time.
  static constexpr double kTolerance = 2.01;

  struct Account {
    const Counter* counter = nullptr;
    double unclaimed = 0;  ///< What the totals have grown by, less the intervals so far.
    double slack = 1;      ///< For rounding.
    Nanos unsound_until = rate::kBeforeTime;
    Nanos until = rate::kBeforeTime;
  };

  Account& account_of(std::string_view role) {
    const auto found = std::ranges::find_if(accounts_, [&](const Account& one) { return one.counter->role == role; });
    return found != accounts_.end() ? *found : accounts_.emplace_back();
  }

  void deliver() {
    const std::size_t frames = headers_.size();
    if (frames == 0) return;
    meter_.frames(stream_.value(), {frames, values_.size() / frames, headers_.data(), values_.data(), flags_.data()});
    headers_.clear();
    values_.clear();
    flags_.clear();
  }

  void intervals(const rate::PortInfo& port, rate::Signal signal, std::span<const rate::Interval> intervals) override {
    Account& account = account_of(port.signals[signal].role);
    const Counter& counter = *account.counter;
    const double most = max_per_second(counter, kRateBps) * counter.scale.multiplier;
    for (const rate::Interval& interval : intervals) {
      ASSERT_GE(interval.start_ns, std::exchange(account.until, interval.end_ns)) << counter.name;
      ASSERT_GT(interval.length(), 0) << counter.name;
      ASSERT_GE(interval.amount, 0) << counter.name;
      ASSERT_GE(account.unclaimed -= interval.amount, -account.slack) << counter.name << ": counts were made up";
      if (interval.trust != rate::Trust::exact || interval.start_ns <= account.unsound_until) continue;
      ++peaks_;
      ASSERT_LE(interval.amount - counter.scale.multiplier, kTolerance * most * to_seconds(interval.length()))
          << counter.name << ": a false peak of " << interval.length() << " ns";
    }
  }

  Dice& dice_;
  std::uint64_t& peaks_;
  std::vector<Account> accounts_;
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
  std::optional<StreamId> stream_;
  rate::Meter meter_{*this, {}};
};

}  // namespace rdmascope::model

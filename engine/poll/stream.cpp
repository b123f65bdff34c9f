#include "engine/poll/stream.h"

#include <algorithm>
#include <utility>

namespace rdmascope::poll {
namespace {

constexpr unsigned kFailuresBeforeBackoff = 3;
constexpr Nanos kLongestBackoff = 4 * kSecond;
constexpr Nanos kFailingAfter = kSecond;

static_assert(std::atomic<ReadResult>::is_always_lock_free);

}  // namespace

Stream::Stream(Schema schema, std::unique_ptr<Driver> driver)
    : driver_(std::move(driver)),
      extender_(schema.counters, schema.rate_bps),
      carried_(schema.counters.size()),
      wanted_period_(schema.period_ns),
      pace_{schema.period_ns, schema.read_cost_ns},
      backoff_(std::max(2 * schema.period_ns, kMillisecond), kLongestBackoff),
      schema_(std::move(schema)),
      health_{.counter_errors = std::vector<std::atomic<std::uint8_t>>(schema_.counters.size())} {
  if (schema_.pma_view) pma_ = std::make_unique<simd::PmaViewer>(schema_.counters);
  for (std::size_t i = 0; i < schema_.counters.size(); ++i) {
    const std::string& role = schema_.counters[i].role;
    if (role == "rx_bytes" || role == "tx_bytes") traffic_counters_.push_back(i);
  }
  reads_per_frame_ = reads_per_frame();
  read_period_ = wanted_period_ / reads_per_frame_;
}

void Stream::restore(const Memories& memories) {
  for (std::size_t i = 0; i < schema_.counters.size(); ++i) {
    if (const auto found = memories.find(schema_.counters[i].name); found != memories.end()) {
      extender_.restore(i, found->second);
    }
  }
}

void Stream::save(Memories& memories) const {
  for (std::size_t i = 0; i < schema_.counters.size(); ++i) {
    simd::Extender::Memory& memory = memories[schema_.counters[i].name] = extender_.save(i);
    memory.untold |= carried_[i];
  }
}

std::int64_t Stream::reads_per_frame() const {
  const Nanos affordable = 4 * schema_.read_cost_ns;
  const Nanos longest = std::max({longest_safe_period(), affordable, 10 * kMicrosecond});
  const std::int64_t least = (schema_.period_ns + longest - 1) / longest;
  // A count that divides the period keeps the frames on their grid.
  for (std::int64_t reads = least; reads <= 2 * least; ++reads) {
    if (schema_.period_ns % reads == 0) return reads;
  }
  return least;
}

void Stream::start(const ring::Directory& directory, ring::Writer::Options options, Nanos first_due) {
  options.shortest_period_ns = wanted_period_;
  schema_.period_ns = pace_.period_ns;
  writer_.emplace(directory, schema_, options);
  writer_->set_origins(extender_.origins());
  writer_->set_pace(pace_);
  pacer_ = Pacer(read_period(), first_due);
}

void Stream::set_pace(Pace pace, double share) noexcept {
  if (share == 0) return;
  read_period_.store(pace.period_ns, std::memory_order_relaxed);
  share_.store(share, std::memory_order_relaxed);
  pace_ = pace;
  pace_.period_ns = pace.limit == PeriodLimit::none ? wanted_period_ : pace.period_ns * reads_per_frame_;
  if (writer_) writer_->set_pace(pace_);
}

Stream::Usage Stream::usage() const noexcept {
  // The time of a read that ends between these loads goes into the mean early, and is left out of the next one.
  return {reads_.load(std::memory_order_relaxed), busy_ns_.load(std::memory_order_relaxed),
          reads_with_traffic_.load(std::memory_order_relaxed)};
}

void Stream::charge(Nanos end, double share) noexcept {
  pacer_.set_period(read_period());
  pacer_.charge(read_start_, end - read_start_, share);
  std::uint64_t traffic = 0;
  for (const std::size_t counter : traffic_counters_) traffic += extender_.totals()[counter];
  busy_ns_.fetch_add(end - read_start_, std::memory_order_relaxed);
  const bool first = reads_.fetch_add(1, std::memory_order_relaxed) == 0;
  if (std::exchange(traffic_, traffic) != traffic && !first)
    reads_with_traffic_.fetch_add(1, std::memory_order_relaxed);
}

void Stream::step(const LocalClock& clock, Nanos now) noexcept {
  if (phase_ == Phase::idle) [[likely]] {
    missed_ += pacer_.begin(now);
  }
  if (phase_ != Phase::pending) read_start_ = now;

  // While it backs off, frames go on at their period and say `missing`, but the device is left alone.
  const bool resting = troubled_ && phase_ == Phase::idle && (gone_ || !backoff_.may_try(now));
  const ReadResult result = resting ? ReadResult{Outcome::failed} : driver_->read(extender_.raw(), extender_.errors());
  const Nanos end = clock.now_after_loads();

  Flags any = 0;
  if (result.outcome == Outcome::complete && !result.reset && !result.outdated && !troubled_) [[likely]] {
    any = extender_.extend(read_start_, end);
  } else if (result.outcome == Outcome::queued || result.outcome == Outcome::pending) {
    phase_ = result.outcome == Outcome::queued ? Phase::queued : Phase::pending;
    return;
  } else {
    any = resting ? extender_.extend_failed(read_start_, end) : extend_troubled(result, end);
  }
  phase_ = Phase::idle;
  if (const double share = share_.load(std::memory_order_relaxed); share > 0 && !troubled_) charge(end, share);
  if ((any & kReset) != 0) [[unlikely]] {
    writer_->set_origins(extender_.origins());
  }
  publish(clock, end, any);
}

Flags Stream::extend_troubled(ReadResult result, Nanos end) noexcept {
  if (result.reset) extender_.note_reset();
  if (result.outdated || result.outcome == Outcome::gone) health_.outdated.store(true, std::memory_order_relaxed);
  if (result.outcome == Outcome::failed || result.outcome == Outcome::gone) {
    note_failure(result, end);
    return extender_.extend_failed(read_start_, end);
  }
  if (troubled_) {
    troubled_ = false;
    failures_ = 0;
    backoff_.succeed();
    health_.failing.store(false, std::memory_order_relaxed);
  }
  const std::span<const std::uint8_t> errors = extender_.errors();
  for (std::size_t i = 0; i < errors.size(); ++i) {
    if (errors[i] == 0 || health_.counter_errors[i].load(std::memory_order_relaxed) != 0) continue;
    health_.counter_errors[i].store(errors[i], std::memory_order_relaxed);
    // Pairs with the acquire exchange in report_faults().
    health_.has_counter_errors.store(true, std::memory_order_release);
  }
  return extender_.extend_partial(read_start_, end);
}

void Stream::note_failure(ReadResult result, Nanos now) noexcept {
  if (!troubled_) failing_since_ = now;
  troubled_ = true;
  gone_ = result.outcome == Outcome::gone;
  health_.last_failure.store(result, std::memory_order_relaxed);
  if (++failures_ < kFailuresBeforeBackoff) return;
  backoff_.set_longest(is_refusal(result.error) ? kLongestRefusalBackoff : kLongestBackoff);
  backoff_.fail(now);
  if (now - failing_since_ >= kFailingAfter) health_.failing.store(true, std::memory_order_relaxed);
}

/// A frame tells of every reset and doubt since the last one, but only of its own read's failures.
Flags Stream::carry_flags(Flags any, bool publishing) noexcept {
  const std::span<const Flags> flags = extender_.flags();
  for (std::size_t i = 0; i < flags.size(); ++i) {
    carried_[i] |= publishing ? flags[i] : flags[i] & ~kMissing;
    any |= carried_[i];
  }
  return any;
}

[[gnu::always_inline]] inline void Stream::publish(const LocalClock& clock, Nanos end, Flags any) noexcept {
  const Flags* flags = extender_.flags().data();
  if (reads_per_frame_ != 1) [[unlikely]] {
    reads_to_frame_ -= 1 + static_cast<std::int64_t>(std::exchange(missed_, 0));
    any = carry_flags(any, reads_to_frame_ <= 0);
    if (reads_to_frame_ > 0) return;
    missed_ = static_cast<std::uint64_t>(-reads_to_frame_ / reads_per_frame_);
    reads_to_frame_ = reads_per_frame_ + reads_to_frame_ % reads_per_frame_;
    flags = carried_.data();
  }
  const Timebase& timebase = clock.timebase();
  last_unix_ = std::max(timebase.unix_at(read_start_), last_unix_ + 1);
  const std::uint64_t* totals = extender_.totals().data();
  writer_->publish({.time_ns = last_unix_,
                    .monotonic_ns = end + timebase.to_monotonic,
                    .read_ns = std::max<Nanos>(end - read_start_, 0),
                    .missed = static_cast<std::uint32_t>(std::min<std::uint64_t>(missed_, UINT32_MAX)),
                    .any_flags = any,
                    .values = totals,
                    .flags = flags,
                    .pma = pma_ ? &pma_->view_next(totals, extender_.origins().data(), flags, any) : nullptr});
  missed_ = 0;
  if (reads_per_frame_ != 1) [[unlikely]] {
    std::fill_n(carried_.data(), schema_.counters.size(), 0);
  }
}

}  // namespace rdmascope::poll

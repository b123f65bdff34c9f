#include "engine/analysis/port_totals.h"

#include <algorithm>
#include <utility>

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kMostSpans = 256;
constexpr std::size_t kMostFlaps = 16;
constexpr std::size_t kMostFullSpans = 64;

}  // namespace

void PortTotals::watch_marks(const Interval& interval, Nanos window) {
  if (interval.amount == 0 || interval.trust > Trust::mean) return;
  while (!latest_marks_.empty() && latest_marks_.front().start_ns < interval.end_ns - window) {
    latest_marks_sum_ -= latest_marks_.front().amount;
    latest_marks_.pop_front();
  }
  latest_marks_.push_back(interval);
  latest_marks_sum_ += interval.amount;
  if (latest_marks_sum_ > summary_.most_marks.amount) {
    summary_.most_marks = {latest_marks_.front().start_ns, interval.end_ns, latest_marks_sum_};
  }
}

void PortTotals::watch_load(const Interval& interval, double full_bytes_per_second) {
  if (interval.amount < full_bytes_per_second * to_seconds(interval.length()) || interval.trust == Trust::none) return;
  std::vector<Span>& full = summary_.full;
  if (!full.empty() && full.back().end_ns == interval.start_ns) {
    full.back().end_ns = interval.end_ns;
    return;
  }
  if (full.size() == 2 * kMostFullSpans) {
    std::ranges::nth_element(full, full.begin() + kMostFullSpans, std::greater{}, &Span::length);
    full.resize(kMostFullSpans);
  }
  full.push_back({interval.start_ns, interval.end_ns});
}

void PortTotals::add(const PortInfo& port, Signal signal, std::span<const Interval> intervals,
                     const Parameters& parameters) {
  Total total;
  for (const Interval& interval : intervals) {
    total.add(
        {interval.amount, interval.trust == Trust::none ? 0 : interval.length(), {interval.start_ns, interval.end_ns}});
  }
  summary_.totals[signal].add(total);
  if (const Nanos age = port.last_ns - window_start_ns_; age >= kRecentWindow) {
    recent_ = {age < 2 * kRecentWindow ? recent_[1] : PerSignal<Total>{}, {}};
    window_start_ns_ = port.last_ns;
  }
  recent_[1][signal].add(total);

  if (signal == Signal::rx_bytes || signal == Signal::tx_bytes) {
    traffic_[signal == Signal::rx_bytes ? 0 : 1].add(intervals, port.rate_bps);
  }
  if (signal == Signal::tx_bytes) sent_.add(intervals, port.rate_bps, static_cast<std::size_t>(parameters.max_bursts));
  if (total.amount == 0) return;
  const Signal marks = port.has(Signal::ecn_marked_rx) ? Signal::ecn_marked_rx : Signal::cnp_sent;
  if (signal == marks) {
    for (const Interval& interval : intervals) watch_marks(interval, 2 * parameters.merge_gap);
  } else if (signal == Signal::rx_bytes && port.rate_bps != 0) {
    const double full = parameters.full_load * static_cast<double>(port.rate_bps) / 8;
    for (const Interval& interval : intervals) watch_load(interval, full);
  } else if (signal == Signal::link_down) {
    for (const Interval& one : intervals) {
      if (one.amount > 0 && summary_.flaps.size() < kMostFlaps) summary_.flaps.push_back({one.start_ns, one.end_ns});
    }
  }
}

void PortTotals::count(const Episode& episode) {
  ++summary_.episodes;
  if (episode.time_lost_ns) summary_.time_lost_ns = summary_.time_lost_ns.value_or(0) + *episode.time_lost_ns;
  // Episodes may overlap, and a long one comes after the short ones within it.
  const Span own{episode.start_ns, episode.end_ns};
  Span joined = own;
  Nanos fresh = own.length();
  std::erase_if(congested_, [&](const Span& other) {
    if (own.overlap(other) <= 0) return false;
    fresh -= own.overlap(other);
    joined = {std::min(joined.start_ns, other.start_ns), std::max(joined.end_ns, other.end_ns)};
    return true;
  });
  if (congested_.size() == kMostSpans) congested_.erase(congested_.begin());
  congested_.push_back(joined);
  summary_.congested_ns += std::min(fresh, episode.observed_ns());
}

void PortTotals::clock_stepped() noexcept {
  window_start_ns_ = rate::kBeforeTime;
  congested_.clear();
  latest_marks_.clear();
  latest_marks_sum_ = 0;
}

PortSummary PortTotals::summary(const PortInfo& port) const {
  PortSummary summary = summary_;
  summary.info = port;
  summary.rx = traffic_[0].summary();
  summary.tx = traffic_[1].summary();
  summary.sent = sent_.log();
  summary.congested_ns = std::min(summary.congested_ns, port.span_ns());
  if (summary.episodes == 0) summary.time_lost_ns = 0;
  return summary;
}

PerSignal<Total> PortTotals::recent() const {
  PerSignal<Total> totals = recent_[0];
  for (const SignalDef& def : kSignals) totals[def.signal].add(recent_[1][def.signal]);
  return totals;
}

}  // namespace rdmascope::analysis

#include "apps/doctor/probe.h"

#include <algorithm>

#include "engine/plan/budget.h"

namespace rdmascope::doctor {
namespace {

constexpr unsigned kFailuresTolerated = 3;  // Each may put an error in the kernel's log.
constexpr Nanos kShortestGap = 50 * kMicrosecond;

}  // namespace

Probe::Probe(Schema schema, const Offer& offer, double firmware_share)
    : schema_(std::move(schema)),
      suffix_(offer.suffix()),
      burden_(offer.burden),
      firmware_share_(firmware_share),
      extender_(std::make_unique<simd::Extender>(schema_.counters, schema_.rate_bps)),
      refreshes_(schema_.counters.begin(), schema_.counters.end()),
      flags_seen_(schema_.counters.size()) {
  try {
    driver_ = offer.open(schema_.counters);
  } catch (const std::exception& error) {
    problem_ = error.what();
  }
}

void Probe::take(const plan::TimedRead& read) {
  if (read.result.reset) extender_->note_reset();
  if (read.failed()) {
    problem_ = driver_->explain(read.result);
    ++failures_in_a_row_;
    extender_->extend_failed(read.start, read.end);
    return;
  }
  failures_in_a_row_ = 0;
  costs_.push_back(read.end - read.start);
  extender_->extend_partial(read.start, read.end);
  for (std::size_t i = 0; i < flags_seen_.size(); ++i) {
    flags_seen_[i] |= extender_->flags()[i];
    if (extender_->flags()[i] == 0) refreshes_[i].add(read.start, extender_->totals()[i]);
  }
}

void Probe::read_all(std::vector<Probe>& probes) {
  std::vector<Probe*> working;
  std::vector<plan::TimedRead> reads;
  for (Probe& probe : probes) {
    if (!probe.driver_ || probe.failures_in_a_row_ >= kFailuresTolerated) continue;
    working.push_back(&probe);
    reads.push_back({probe.driver_.get(), probe.extender_->raw(), probe.extender_->errors()});
  }
  plan::read_side_by_side(reads);
  for (std::size_t i = 0; i < reads.size(); ++i) working[i]->take(reads[i]);
}

void Probe::sample(std::vector<Probe>& probes, Nanos length, std::size_t devices) {
  const Probe& heaviest = *std::ranges::max_element(probes, {}, &Probe::burden_);
  const auto sharers = static_cast<Nanos>(is_budgeted(heaviest.burden_) ? devices : 1);
  const Nanos end = monotonic_now() + length;
  for (Nanos start = monotonic_now(); start < end; start = monotonic_now()) {
    read_all(probes);
    const Nanos now = monotonic_now();
    const Nanos next = start + plan::shortest_honest_period(heaviest.burden_, (now - start) * sharers, kShortestGap,
                                                            heaviest.firmware_share_);
    sleep_for(std::max<Nanos>(std::min(next, end) - now, 0));
  }
}

void Probe::snapshot() {
  last_snapshot_at_ = monotonic_now();
  if (snapshots_.empty()) first_snapshot_at_ = last_snapshot_at_;
  Totals& totals = snapshots_.emplace_back(flags_seen_.size());
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const Flags flags = flags_seen_[i] | extender_->flags()[i];
    if (!costs_.empty() && (flags & (kMissing | kReset | kSaturated)) == 0) totals[i] = extender_->totals()[i];
  }
}

SourceFinding Probe::finding() const {
  SourceFinding finding{.source = schema_.source,
                        .label = suffix_,
                        .usable = !costs_.empty() && failures_in_a_row_ == 0,
                        .counters = schema_.counters.size(),
                        .metadata = schema_.metadata,
                        .reads = costs_.size()};
  for (const Counter& counter : schema_.counters) {
    if (counter.role.empty()) finding.without_role.push_back(counter.name);
  }
  if (!problem_.empty()) finding.problems.push_back(problem_);
  if (!finding.usable) return finding;

  std::vector<Nanos> costs = costs_;
  std::ranges::sort(costs);
  finding.median_read_ns = costs[costs.size() / 2];
  finding.p99_read_ns = costs[costs.size() * 99 / 100];

  // The stream is as stale as its stalest kind of counter, and within a kind the busiest counter shows the truth.
  const Nanos documented = schema_.refresh_ns();
  std::optional<Nanos> measured;
  for (std::size_t i = 0; i < refreshes_.size(); ++i) {
    const Counter& counter = schema_.counters[i];
    const Flags flags = extender_->flags()[i];
    if ((flags & kSaturated) != 0) finding.stuck.push_back(counter.name);
    if ((flags & kMissing) != 0) finding.unreadable.push_back(counter.name);
    if (counter.refresh_ns != documented || counter.behaviour == Behaviour::gauge || counter.unit == Unit::seconds)
      continue;
    if (const auto period = refreshes_[i].period()) measured = std::min(*period, measured.value_or(*period));
  }
  finding.refresh_measured = measured.has_value();
  finding.refresh_ns = measured.value_or(documented);
  finding.shortest_period_ns =
      plan::shortest_honest_period(burden_, finding.median_read_ns, finding.refresh_ns, firmware_share_);
  if (finding.unreadable.size() == finding.counters) {
    finding.usable = false;
    finding.problems.emplace_back("none of its counters holds a number; the driver does not provide them on this port");
  }
  return finding;
}

}  // namespace rdmascope::doctor

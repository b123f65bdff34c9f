#include "engine/analysis/burst_finder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace rdmascope::analysis {
namespace {

/// A longer gap may hold several events and much calm, so it makes no burst of its own.
constexpr Nanos kLongestGapInBurst = 50 * kMillisecond;
/// Events at a burst's edge belong to it if they come at this many times the rate of strays.
constexpr double kEdgeAboveStrays = 16;
constexpr double kThresholdAboveStrays = 6;
constexpr double kLowestThreshold = 5;
constexpr double kStraySeconds = 10;
/// A spike has this many times the count of the samples on both sides, and lasts for at most so many samples.
constexpr double kSpikeContrast = 8;
constexpr std::size_t kSpikeSamples = 2;
/// Two rates that differ by less than this share are the same.
constexpr double kSameRate = 0.15;
constexpr double kNearlyIdle = 0.25;
constexpr double kDeepQueueMarks = 0.25;

}  // namespace

Nanos BurstFinder::settled_ns() const noexcept {
  const Nanos spike = spike_.samples > 0 ? spike_.start_ns : until_ns_;
  return std::min(state_ != State::quiet ? burst_.start_ns : until_ns_, spike);
}

Nanos BurstFinder::hold_ns() const noexcept {
  // Random events leave pauses of up to eight times their mean spacing.
  const Nanos spacing = burst_.length() / static_cast<Nanos>(std::max<std::size_t>(burst_.samples, 1));
  const Nanos longest = is_error(watch_.symptom) ? kSecond : port_.parameters.sawtooth_gap;
  const Nanos sparse = spacing > 2 * resolution_ns_ ? std::min(8 * spacing, longest) : 0;
  return std::max({port_.parameters.merge_gap, 3 * resolution_ns_ + resolution_ns_ / 2, sparse});
}

/// What `rate` counts in a sample. The first jump of a stale counter is short, but holds a whole refresh period.
double BurstFinder::expected(double rate, const Interval& sample) const noexcept {
  return rate * to_seconds(std::max(sample.length(), sample.trust == Trust::mean ? resolution_ns_ : 0));
}

/// The rate that the edge of a burst must have. It is at most what shows in every sample, unless strays do so too.
double BurstFinder::edge_rate() const noexcept {
  const double strays = stray_seconds_ > 0 ? strays_ / stray_seconds_ : 0;
  const double most =
      std::max({threshold_.rate, 1.5 / to_seconds(resolution_ns_), 2 * std::min(strays, threshold_.rate)});
  return std::min(kEdgeAboveStrays * strays, most);
}

/// Adapts the threshold of marks and CNPs to the strays that came with the traffic. Errors' threshold is fixed.
void BurstFinder::learn_strays(const Span& span, double amount) {
  const Bucket traffic = port_.series[bytes_of(watch_.direction)].between(span.start_ns, span.end_ns);
  const double busy_seconds = traffic.amount > 0 ? traffic.amount / traffic.busy() : 0;
  const double weight = kStraySeconds / std::max(kStraySeconds, stray_seconds_);
  strays_ = weight * strays_ + amount;
  stray_seconds_ =
      weight * stray_seconds_ + (traffic.known() && amount == 0 ? busy_seconds : to_seconds(span.length()));
  set_threshold();
}

void BurstFinder::set_threshold() {
  threshold_ = watch_.threshold(port_.parameters, threshold::line_bps(port_.info));
  if (watch_.threshold != threshold::marks && watch_.threshold != threshold::cnps) return;
  // Two more than were seen, since a short time without strays proves little.
  const double above_strays = kThresholdAboveStrays * (strays_ + 2) / std::max(stray_seconds_, 1e-9);
  if (above_strays > 2 * threshold_.rate && strays_ > threshold_.least) threshold_.least *= 2;
  threshold_.rate = std::clamp(above_strays, threshold_.rate / kLowestThreshold, threshold_.rate);
}

MarkedLoad BurstFinder::load_in(const Interval& sample) const {
  const Series& bytes = port_.series[port_.load_signal()];
  const std::span<const Bucket> buckets = bytes.touching(sample.start_ns, sample.end_ns);
  if (buckets.empty() || sample.trust == Trust::gap) return {};
  // Old history is kept in wider buckets, within which every load looks steady.
  Nanos widest = 0;
  for (const Bucket& bucket : buckets) widest = std::max(widest, bucket.amount > 0 ? bucket.known_ns : 0);
  const Nanos width = std::max({sample.length(), port_.resolution(port_.load_signal()), widest});
  const double now = 8 * bytes.between(sample.start_ns, sample.end_ns).mean();
  const double before = 8 * bytes.between(sample.start_ns - width, sample.start_ns).mean();
  const double after = 8 * bytes.between(sample.end_ns, sample.end_ns + width).mean();
  const Series& marks = port_.series[watch_.signal];
  const bool marked_before = marks.between(sample.start_ns - width, sample.start_ns).amount > 0;
  const bool marked_after = marks.between(sample.end_ns, sample.end_ns + width).amount > 0;

  const double line = port_.line_bps();
  const double highest = std::max({before, now, after});
  const bool steady = std::max(std::abs(before - now), std::abs(after - now)) < kSameRate * now;
  const bool below = marked_before && marked_after && highest < (port_.parameters.full_load - 0.06) * line;
  const bool idle = now < kNearlyIdle * line && highest < 2 * kNearlyIdle * line && (marked_before || marked_after) &&
                    sample.rate() >= kDeepQueueMarks * now / 8 / kPacketBytes;
  const double weight = sample.amount;
  return {weight,
          weight * now,
          weight * now * now,
          steady ? weight : 0,
          below ? weight : 0,
          idle ? weight : 0,
          weight * static_cast<double>(width)};
}

void BurstFinder::start(Burst& burst, Nanos time) const {
  burst = {{time, time}, watch_, resolution_ns_};
  burst.threshold_rate = threshold_.rate;
}

void BurstFinder::extend(Burst& burst, const Interval& sample) const {
  burst.end_ns = sample.end_ns;
  burst.covered_ns = burst.length();
  burst.amount += sample.amount;
  ++burst.samples;
  if (sample.trust == Trust::gap) burst.unobserved_ns += sample.length() - resolution_ns_;
  if (watch_.symptom == Symptom::marked) burst.load.add(load_in(sample));
}

/// Whether the traffic in a pause of the signal was still that of the burst, and not what it had been before.
bool BurstFinder::still_disturbed(const Span& pause) const {
  if (is_error(watch_.symptom)) return false;
  const Series& bytes = port_.series[bytes_of(watch_.direction)];
  const Bucket between = bytes.between(pause.start_ns, pause.end_ns);
  const double during =
      bytes.between(std::max(burst_.start_ns, burst_.end_ns - port_.lookback(watch_.direction)), burst_.end_ns).busy();
  const double before = burst_.before.busy();
  if (!between.known() || between.mean() < kNearlyIdle * during) return false;
  // A burst that did not slow the traffic is over once the link has idle time again.
  if (during > (1 - kSameRate) * before && between.mean() < (1 - 2 * kSameRate) * during) return false;
  // On a link that was as full before, a recovery cannot show. But CNPs that nobody acts on make no sawtooth there.
  if (std::abs(during - before) < kSameRate / 3 * before) {
    return watch_.symptom != Symptom::ignored && pause.length() <= 3 * port_.parameters.merge_gap;
  }
  return std::abs(between.busy() - during) < std::abs(between.busy() - before);
}

void BurstFinder::close(std::vector<Burst>& ended) {
  ended.push_back(burst_);
  Burst& latest = port_.latest[static_cast<std::size_t>(watch_.direction)];
  if (burst_.end_ns > latest.end_ns) latest = burst_;
  state_ = State::quiet;
  tail_.clear();
  tail_amount_ = 0;
}

void BurstFinder::follow(const Interval& sample, std::vector<Burst>& ended) {
  const Nanos hold = hold_ns();
  const Nanos longest = std::max(hold, port_.parameters.sawtooth_gap);
  const Span pause{tail_.empty() || tail_.back().trust != Trust::gap ? burst_.end_ns : tail_.back().end_ns,
                   sample.amount > 0 ? sample.start_ns : sample.end_ns};
  lead_ = std::min(0.0, lead_ + sample.amount - expected(threshold_.rate, sample));
  // Strays can keep coming for ever, so the burst also ends once it has fallen far behind the threshold.
  if (pause.length() > longest || -lead_ > threshold_.rate * to_seconds(2 * longest)) return close(ended);
  if (sample.amount == 0) return;
  if (pause.length() > hold && !still_disturbed(pause)) return close(ended);

  const bool long_gap = sample.trust == Trust::gap && sample.length() > kLongestGapInBurst;
  // A burst bridges a long gap only if the gap's count shows that it went on, and samples after the gap confirm it.
  if (long_gap && sample.rate() < burst_.amount / to_seconds(burst_.length()) / 2) return close(ended);
  tail_.push_back(sample);
  tail_amount_ += sample.amount;
  const double needed = pause.length() > hold ? std::min(edge_rate(), threshold_.rate) : edge_rate();
  const bool stands_out = tail_amount_ > needed * to_seconds(sample.end_ns - burst_.end_ns) ||
                          sample.amount >= expected(needed, sample) + threshold_.least;
  if (long_gap || !stands_out) return;
  for (const Interval& joined : tail_) extend(burst_, joined);
  tail_.clear();
  tail_amount_ = 0;
}

void BurstFinder::rise(const Interval& sample) {
  if (state_ == State::quiet) lead_ = 0;
  lead_ += sample.amount - expected(std::max(threshold_.rate, edge_rate()), sample);
  if (lead_ <= 0 || (sample.trust == Trust::gap && sample.length() > kLongestGapInBurst)) {
    const bool rose = std::exchange(state_, State::quiet) == State::rising;
    if (sample.trust == Trust::gap) return;
    learn_strays({rose ? burst_.start_ns : sample.start_ns, sample.end_ns}, sample.amount + (rose ? burst_.amount : 0));
    return;
  }
  if (std::exchange(state_, State::rising) == State::quiet) start(burst_, sample.start_ns);
  if (sample.amount == 0) return;
  extend(burst_, sample);
  // The count's own standard deviation is its square root.
  const double ahead = burst_.amount - threshold_.rate * to_seconds(burst_.length());
  if (burst_.amount < threshold_.least || ahead < 0.8 * std::sqrt(threshold_.least * burst_.amount)) return;
  state_ = State::open;
  lead_ = 0;
  spike_ = {};
  burst_.before = port_.traffic_before(watch_.direction, burst_.start_ns);
}

/// A long sample dilutes a short event to below the threshold, but leaves it far above the samples beside it.
void BurstFinder::watch_for_spike(const Interval& sample, std::vector<Burst>& ended) {
  const double previous = std::exchange(previous_amount_, sample.amount);
  const bool time = definition(watch_.signal).unit == Unit::seconds;
  const double least = std::max(threshold_.least, time ? 0 : 3 * port_.parameters.min_events);
  const bool usable = sample.trust != Trust::gap && state_ == State::quiet;
  if (spike_.samples > 0 && sample.amount * kSpikeContrast <= spike_.amount) {
    spike_.before = port_.traffic_before(watch_.direction, spike_.start_ns);
    ended.push_back(std::exchange(spike_, {}));
  } else if (spike_.samples > 0) {
    extend(spike_, sample);
    if (spike_.samples > kSpikeSamples || !usable) spike_ = {};
  } else if (usable && resolution_ns_ > port_.parameters.merge_gap &&
             sample.amount >= std::max(least, kSpikeContrast * previous) &&
             sample.amount > kSpikeContrast * expected(stray_seconds_ > 0 ? strays_ / stray_seconds_ : 0, sample)) {
    start(spike_, sample.start_ns);
    extend(spike_, sample);
  }
}

void BurstFinder::step(const Interval& sample, std::vector<Burst>& ended) {
  // Nothing was counted, or not at a known time. That neither feeds a burst nor starts one.
  const Interval unknown{std::min(until_ns_ == rate::kBeforeTime ? sample.start_ns : until_ns_, sample.start_ns),
                         sample.trust == Trust::none ? sample.end_ns : sample.start_ns, 0, Trust::gap};
  until_ns_ = sample.end_ns;
  for (const Interval& part : {unknown, sample}) {
    if (part.length() == 0 || part.trust == Trust::none) continue;
    if (state_ == State::open) follow(part, ended);
    if (state_ == State::open) continue;
    watch_for_spike(part, ended);
    rise(part);
  }
}

void BurstFinder::advance(Nanos time, std::vector<Burst>& ended) {
  set_threshold();
  resolution_ns_ = std::max<Nanos>(port_.resolution(watch_.signal), 1);
  auto next = queue_.begin();
  for (; next != queue_.end() && next->end_ns <= time; ++next) step(*next, ended);
  if (next != queue_.end() && next->amount == 0 && next->start_ns < time) {
    step({std::exchange(next->start_ns, time), time, 0, next->trust}, ended);
  }
  queue_.erase(queue_.begin(), next);
}

void BurstFinder::finish(std::vector<Burst>& ended) {
  advance(std::numeric_limits<Nanos>::max(), ended);
  if (state_ == State::open) close(ended);
}

}  // namespace rdmascope::analysis

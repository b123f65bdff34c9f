#include "engine/rate/readings.h"

#include <algorithm>

#include "engine/rate/signals.h"

namespace rdmascope::rate {
namespace {

constexpr Nanos kReadingsWindow = 30 * kSecond;
constexpr std::size_t kMostSettingChanges = 32;

/// An empty cage reads 0 degrees, and mlx5 shows those below 0 as thousands.
bool is_plausible(Gauge gauge, double value) {
  return gauge < Gauge::module_temperature ? value <= 100 : value > 0 && value < 200;
}

/// In the role's unit. Nothing if it has one of the flags `refused`.
std::optional<double> value_at(const RoleSum& sum, const FrameBlock& block, std::size_t frame, Flags refused) {
  const RoleValue value = role_value(sum, block.values_of(frame), block.flags_of(frame));
  if ((value.flags & refused) != 0) return std::nullopt;
  return static_cast<double>(value.total) * sum.scale.multiplier / sum.scale.divisor;
}

}  // namespace

void ReadingTally::add(const ReadingTally& other) {
  for (std::size_t i = 0; i < gauges.size(); ++i) {
    gauges[i].samples += other.gauges[i].samples;
    gauges[i].bad_stalls += other.gauges[i].bad_stalls;
    gauges[i].peak = std::max(gauges[i].peak, other.gauges[i].peak);
  }
  corrected_bits += other.corrected_bits;
  received_bits += other.received_bits;
  bits_from_line_rate |= other.bits_from_line_rate;
}

ReadingTally Readings::recent() const {
  ReadingTally tally = recent_[0];
  tally.add(recent_[1]);
  return tally;
}

std::optional<Readings::Total> Readings::total(std::string_view role) const {
  const auto members = totals_.find(role);
  if (members == totals_.end()) return std::nullopt;
  Total sum;
  for (const auto& [label, total] : members->second) {
    if (label.empty() && members->second.size() > 1) continue;  // A bond's own counter repeats its members'.
    sum = {sum.amount + total.amount, sum.saturated || total.saturated};
  }
  return sum;
}

std::optional<bool> Readings::ever_up() const {
  std::optional<bool> up;
  for (const std::string_view role : {"link_down", "rx_bytes", "tx_bytes", "wire_rx_bytes"}) {
    if (const auto counted = total(role)) up = up.value_or(false) || counted->amount > 0;
  }
  return had_carrier_ ? true : up;
}

StreamReadings::StreamReadings(const Schema& stream)
    : label_(stream.label),
      settings_(settings_of(stream)),
      had_carrier_(stream.metadata.contains("had_carrier")),
      line_bps_(setting_number(settings_, "rate_mbps").value_or(0) * 1e6 /
                setting_number(settings_, "bond_members").value_or(1)) {
  // The rate of a bond is that of the members that are up.
  if (const std::string down = setting_text(settings_, "bond_members_down"); !down.empty() && down != "none")
    line_bps_ = 0;
  for (const RoleSum& sum : role_sums(stream.counters)) {
    const auto has_role = [&](const SignalDef& def) { return std::ranges::count(def.roles, sum.role) != 0; };
    if (const auto* gauge = std::ranges::find(kGaugeRoles, sum.role); gauge != kGaugeRoles.end()) {
      gauges_.emplace_back(static_cast<Gauge>(gauge - kGaugeRoles.begin()), sum);
    } else if (sum.role == "phy_rx_bytes") {
      received_ = sum;
    } else if (sum.role == "corrected_bits" || std::ranges::any_of(kSignals, has_role)) {
      totals_.emplace_back(sum, std::nullopt);
      if (sum.role == "corrected_bits") corrected_ = sum;
    }
  }
}

bool StreamReadings::has_gauge(const Schema& stream) {
  return std::ranges::any_of(stream.counters,
                             [](const Counter& counter) { return std::ranges::count(kGaugeRoles, counter.role) != 0; });
}

void StreamReadings::read_bits(const FrameBlock& block, std::size_t frame) {
  constexpr Flags kDoubtful = kMissing | kSaturated | kReset | kUncertain;
  const auto corrected = value_at(*corrected_, block, frame, kDoubtful);
  const auto received = received_ ? value_at(*received_, block, frame, kDoubtful) : 0;
  if (!corrected || !received) return restart();
  const Bits now{block.headers[frame].time_ns, *corrected, *received * 8};
  if (last_bits_ && now.corrected >= last_bits_->corrected && now.time_ns > last_bits_->time_ns) {
    const double bits =
        received_ ? now.received - last_bits_->received : line_bps_ * to_seconds(now.time_ns - last_bits_->time_ns);
    if (bits > 0) tally_.add({{}, now.corrected - last_bits_->corrected, bits, !received_});
  }
  last_bits_ = now;
}

void StreamReadings::read(const FrameBlock& block) {
  ++blocks_;
  time_ns_ = block.headers[0].time_ns;
  tally_ = {};
  for (const auto& [gauge, sum] : gauges_) {
    GaugeTally& tally = tally_.gauges[static_cast<std::size_t>(gauge)];
    for (std::size_t frame = 0; frame < block.frames; ++frame) {
      const auto value = value_at(sum, block, frame, kMissing);
      if (!value || !is_plausible(gauge, *value)) continue;
      ++tally.samples;
      tally.bad_stalls += gauge < Gauge::module_temperature && *value >= kBadStall ? 1 : 0;
      tally.peak = std::max(tally.peak, *value);
    }
  }
  for (std::size_t frame = 0; corrected_ && frame < block.frames; ++frame) read_bits(block, frame);
  const std::size_t last = block.frames - 1;
  for (auto& [sum, total] : totals_) {
    const auto value = value_at(sum, block, last, kMissing);
    if (value) total = {*value, !value_at(sum, block, last, kSaturated)};
  }
}

void StreamReadings::add_to(Readings& readings, Settings& settings) const {
  if (const Nanos age = time_ns_ - readings.window_start_ns_; age >= kReadingsWindow || age < -kReadingsWindow) {
    readings.recent_ = {age > 0 && age < 2 * kReadingsWindow ? readings.recent_[1] : ReadingTally{}, {}};
    readings.window_start_ns_ = time_ns_;
  }
  readings.whole_.add(tally_);
  readings.recent_[1].add(tally_);
  for (const auto& [sum, total] : totals_) {
    if (!total) continue;
    // Of two sources with one role, the one that counts more misses less.
    Readings::Total& known = readings.totals_[sum.role][label_];
    if (total->amount >= known.amount) known = *total;
  }
  if (blocks_ > 1) return;
  readings.had_carrier_ |= had_carrier_;
  // Streams come in only roughly by time, so one from before the last change may still begin.
  const Nanos since_change = readings.changes_.empty() ? 0 : time_ns_ - readings.changes_.back().time_ns;
  if (since_change < 0 && since_change > -kReadingsWindow) return;
  for (const auto& [key, value] : settings_) {
    std::string& known = settings.try_emplace(key, value).first->second;
    if (known != value && readings.changes_.size() < kMostSettingChanges) {
      readings.changes_.push_back({time_ns_, key, known, value});
    }
    known = value;
  }
}

}  // namespace rdmascope::rate

#include "engine/capture/csv/stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/records.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::uint64_t kSuspectsTolerated = 3;
constexpr std::uint64_t kRowsForEachSuspect = 50;
constexpr Nanos kShortestPeriod = 2 * kMicrosecond;
constexpr Nanos kLongestPeriod = 86400 * kSecond;
constexpr double kLinksInABond = 4;
/// Two counts of one thing differ by less, though one includes headers or is read a moment later.
constexpr double kAgreement = 0.1;
/// Where a port without PortCountersExtended stops, though the kernel shows its counters under the same names.
constexpr std::uint64_t kNarrowPmaMaximum = std::numeric_limits<std::uint32_t>::max();

/// At the line rate, a 32-bit count could wrap between two scrapes, which would leave every row in doubt. But only
/// traffic comes at that rate: errors, marks and pauses do not.
bool wraps_only_in_theory(const Counter& counter, const Schema& schema) {
  const bool events =
      counter.unit == Unit::events || (counter.unit == Unit::packets && !counter.role.ends_with("_packets"));
  return events && counter.behaviour == Behaviour::wraps && counter.bits >= 32 &&
         2 * to_seconds(schema.period_ns) * max_per_second(counter, schema.rate_bps) >
             static_cast<double>(counter.mask());
}

}  // namespace

Stream::Stream(Schema schema, std::vector<Origin> origins)
    : schema_(std::move(schema)),
      origins_(std::move(origins)),
      growth_(schema_.counters.size()),
      filled_(growth_.size(), own()),
      places_(growth_.size()) {
  std::iota(places_.begin(), places_.end(), 0);
}

void Stream::hold(Row row) {
  last_.values.resize(row.values.size());
  for (std::size_t i = 0; i < row.values.size(); ++i) {
    if ((row.flags[i] & kMissing) != 0) row.values[i] = last_.values[i];
    if (filled_[i] && row.values[i] > last_.values[i])
      growth_[i] += static_cast<double>(row.values[i] - last_.values[i]);
    if ((row.flags[i] & kMissing) == 0) filled_[i] = true;
  }
  last_ = row;
  held_.push_back(std::move(row));
}

Real Stream::median_step() const {
  std::vector<Real> steps;
  for (std::size_t i = 1; i < held_.size(); ++i) steps.push_back(held_[i].time - held_[i - 1].time);
  std::ranges::sort(steps);
  return steps.empty() ? 0 : steps[(steps.size() - 1) / 2];
}

bool Stream::plausible(Nanos unit) const {
  if (own() || held_.size() < 2) return true;
  const auto seconds = static_cast<double>((held_.back().time - held_.front().time) * unit / kSecond);
  return median_step() * unit >= kShortestPeriod && std::ranges::all_of(places_, [&](std::size_t i) {
           const Counter& counter = schema_.counters[i];
           return counter.behaviour == Behaviour::gauge ||
                  growth_[i] <= kLinksInABond * seconds * max_per_second(counter, schema_.rate_bps);
         });
}

std::map<std::string, std::vector<Stream::Rival>> Stream::rivals() const {
  std::map<std::pair<std::string, Origin>, Rival> by_origin;
  for (std::size_t i = 0; i < places_.size() && !own(); ++i) {
    const Counter& counter = schema_.counters[i];
    if (counter.role.empty()) continue;
    Rival& rival = by_origin[{counter.role, origins_[places_[i]]}];
    rival.counters.push_back(i);
    rival.growth += growth_[places_[i]] * counter.scale.factor();
  }
  std::map<std::string, std::vector<Rival>> by_role;
  for (auto& [key, rival] : by_origin) by_role[key.first].push_back(std::move(rival));
  return by_role;
}

bool Stream::has_rivals() const {
  return std::ranges::any_of(rivals(), [](const auto& role) { return role.second.size() > 1; });
}

void Stream::settle(Nanos unit) {
  if (own()) return;
  schema_.period_ns = std::llround(std::min<Real>(median_step() * unit, kLongestPeriod));
  std::erase_if(places_, [&](std::size_t place) { return !filled_[place]; });
  const std::vector<Counter> all = std::exchange(schema_.counters, {});
  for (const std::size_t place : places_) {
    Counter& counter = schema_.counters.emplace_back(all[place]);
    const auto widened = [&](const Row& row) { return row.values[place] > counter.mask(); };
    if (std::ranges::any_of(held_, widened)) counter.bits = 64;  // By its sampler.
    if (wraps_only_in_theory(counter, schema_)) counter.bits = 64;
  }
  for (auto& [role, contenders] : rivals()) {
    // One that stands still while another counts is stuck, or was never filled.
    std::ranges::stable_partition(contenders, [](const Rival& rival) { return rival.growth > 0; });
    unsigned rank = schema_.counters[contenders.front().counters.front()].rank;
    for (const Rival& rival : contenders) {
      for (const std::size_t i : rival.counters) schema_.counters[i].rank = static_cast<std::uint8_t>(rank);
      ++rank;
    }
  }
  suspect_.resize(places_.size());
  if (!places_.empty()) extender_ = std::make_unique<simd::Extender>(schema_.counters, schema_.rate_bps);
}

bool Stream::outgrown_by(const Row& row) const {
  for (std::size_t i = 0; places_.size() < row.flags.size() && i < row.flags.size(); ++i) {
    if (!filled_[i] && (row.flags[i] & kMissing) == 0) return true;
  }
  return false;
}

void Stream::extend(const FrameHeader& header, std::uint64_t* values, Flags* flags) {
  bool partial = false;
  for (std::size_t i = 0; i < places_.size(); ++i) {
    extender_->raw()[i] = values[i];
    if ((flags[i] & kMissing) != 0) {
      extender_->errors()[i] = 1;
      partial = true;
    } else if (values[i] == kNarrowPmaMaximum && schema_.counters[i].behaviour == Behaviour::saturates) {
      flags[i] |= kSaturated;
    }
  }
  const Nanos end = header.time_ns + header.read_ns;
  partial ? extender_->extend_partial(header.time_ns, end) : extender_->extend(header.time_ns, end);
  for (std::size_t i = 0; i < places_.size(); ++i) {
    values[i] = extender_->totals()[i];
    flags[i] |= extender_->flags()[i];
    if ((flags[i] & (kReset | kUncertain)) != 0) ++suspect_[i];
  }
  ++extended_;
}

FrameBlock Stream::release(Nanos unit) {
  headers_.clear();
  values_.clear();
  flags_.clear();
  for (const Row& row : std::exchange(held_, {})) {
    if (places_.empty()) break;
    if (row.time * unit >= kLatestTime) throw Error("a time up to here is out of range; do all have the same unit?");
    FrameHeader& header = headers_.emplace_back(row.header);
    header.time_ns = std::llround(row.time * unit);
    const std::size_t first = values_.size();
    for (const std::size_t place : places_) {
      values_.push_back(row.values[place]);
      flags_.push_back(row.flags[place]);
    }
    if (extender_) extend(header, &values_[first], &flags_[first]);
    for (const Flags flags : std::span(flags_).subspan(first)) header.flags |= flags;
  }
  return {headers_.size(), places_.size(), headers_.data(), values_.data(), flags_.data()};
}

std::vector<std::string> Stream::doubts() const {
  std::vector<std::string> sentences;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < suspect_.size(); ++i) {
    if (suspect_[i] > std::max(kSuspectsTolerated, extended_ / kRowsForEachSuspect))
      names.push_back(schema_.counters[i].name);
  }
  if (!names.empty()) {
    sentences.push_back(
        fmt::format("on {} these fall or leap in many rows, which were passed over: {}. Are they running totals of one "
                    "port, and are the times and the line rate right?",
                    schema_.name, join(names)));
  }
  const auto first_of = [&](const Rival& rival) -> const Counter& { return schema_.counters[rival.counters.front()]; };
  for (const auto& [role, contenders] : rivals()) {
    const Rival& used =
        *std::ranges::min_element(contenders, {}, [&](const Rival& rival) { return first_of(rival).rank; });
    for (const Rival& other : contenders) {
      if (std::abs(other.growth - used.growth) <= kAgreement * used.growth) continue;
      sentences.push_back(
          fmt::format("on {} two columns disagree about {}: {} grew by {} and was used, and {} by {}. Take out the one "
                      "that is wrong",
                      schema_.name, role, first_of(used).name, format_si(used.growth, ""), first_of(other).name,
                      format_si(other.growth, "")));
    }
  }
  return sentences;
}

}  // namespace rdmascope::capture::csv

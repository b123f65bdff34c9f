#include "engine/capture/csv/stream.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace rdmascope::capture::csv {
namespace {

constexpr std::uint64_t kDoubtsTolerated = 3;
constexpr std::uint64_t kRowsForEachDoubt = 50;
constexpr Nanos kLongestPeriod = 86400 * kSecond;
/// Where a port without PortCountersExtended stops, though the kernel shows its counters under the same names.
constexpr std::uint64_t kNarrowPmaMaximum = std::numeric_limits<std::uint32_t>::max();

/// Removes from each row of `cells` the columns that `keep` leaves out.
template <class T>
void keep_columns(std::vector<T>& cells, const std::vector<bool>& keep) {
  std::vector<T> kept;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (keep[i % keep.size()]) kept.push_back(std::move(cells[i]));
  }
  cells = std::move(kept);
}

}  // namespace

Stream::Stream(Kind kind, Schema schema, std::vector<std::size_t> columns)
    : kind_(kind), schema_(std::move(schema)), columns_(std::move(columns)) {}

void Stream::hold(Row& row) {
  if (std::exchange(released_, false)) {
    headers_.clear();
    values_.clear();
    flags_.clear();
  }
  for (std::size_t i = 0; i < row.values.size(); ++i) {
    if ((row.flags[i] & kMissing) != 0) row.values[i] = last_ ? last_->values[i] : 0;
  }
  headers_.push_back(row.header);
  values_.insert(values_.end(), row.values.begin(), row.values.end());
  flags_.insert(flags_.end(), row.flags.begin(), row.flags.end());
  last_ = row;
}

void Stream::settle() {
  if (kind_ == Kind::totals) return;
  std::vector<Nanos> gaps;
  for (std::size_t i = 1; i < headers_.size(); ++i) gaps.push_back(headers_[i].time_ns - headers_[i - 1].time_ns);
  std::ranges::sort(gaps);
  schema_.period_ns = gaps.empty() ? 0 : std::min(gaps[(gaps.size() - 1) / 2], kLongestPeriod);

  std::vector<bool> filled(columns_.size());
  for (std::size_t cell = 0; cell < values_.size(); ++cell) {
    Counter& counter = schema_.counters[cell % filled.size()];
    if ((flags_[cell] & kMissing) == 0) filled[cell % filled.size()] = true;
    if (values_[cell] > counter.mask()) counter.bits = 64;  // Its sampler has widened it.
  }
  keep_only(filled);
  doubts_.resize(columns_.size());
  if (!columns_.empty()) extender_ = std::make_unique<simd::Extender>(schema_.counters, schema_.rate_bps);
}

void Stream::keep_only(const std::vector<bool>& keep) {
  keep_columns(schema_.counters, keep);
  keep_columns(columns_, keep);
  keep_columns(values_, keep);
  keep_columns(flags_, keep);
  keep_columns(last_->values, keep);
  keep_columns(last_->flags, keep);
}

void Stream::extend(std::size_t row) {
  const std::size_t count = columns_.size();
  std::uint64_t* const values = &values_[row * count];
  Flags* const flags = &flags_[row * count];
  bool partial = false;
  for (std::size_t i = 0; i < count; ++i) {
    extender_->raw()[i] = values[i];
    if ((flags[i] & kMissing) != 0) {
      extender_->errors()[i] = 1;
      partial = true;
    } else if (values[i] == kNarrowPmaMaximum && schema_.counters[i].behaviour == Behaviour::saturates) {
      flags[i] |= kSaturated;
    }
  }
  const Nanos start = headers_[row].time_ns;
  const Nanos end = start + headers_[row].read_ns;
  partial ? extender_->extend_partial(start, end) : extender_->extend(start, end);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = extender_->totals()[i];
    flags[i] |= extender_->flags()[i];
    if ((flags[i] & (kReset | kUncertain)) != 0) ++doubts_[i];
  }
  ++extended_;
}

std::vector<std::string> Stream::implausible_counters() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < doubts_.size(); ++i) {
    if (doubts_[i] > std::max(kDoubtsTolerated, extended_ / kRowsForEachDoubt))
      names.push_back(schema_.counters[i].name);
  }
  return names;
}

FrameBlock Stream::release() {
  const std::size_t count = columns_.size();
  const std::size_t rows = count == 0 ? 0 : held();
  for (std::size_t row = 0; row < rows; ++row) {
    if (extender_) extend(row);
    for (std::size_t i = 0; i < count; ++i) headers_[row].flags |= flags_[row * count + i];
  }
  released_ = true;
  return {
      .frames = rows, .counters = count, .headers = headers_.data(), .values = values_.data(), .flags = flags_.data()};
}

}  // namespace rdmascope::capture::csv

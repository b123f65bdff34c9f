#include "pmd/ethtool/statistics_driver.h"

#include <algorithm>
#include <cerrno>

namespace rdmascope::pmd::ethtool {
namespace {

constexpr std::uint32_t kAbsent = UINT32_MAX;
constexpr std::uint32_t kAmbiguous = UINT32_MAX - 1;
constexpr int kAttempts = 3;

}  // namespace

std::string explain_failure(int error) {
  switch (error) {
    case ENODEV:
      return "the netdev has been removed, or its hardware is detached";
    case ENODATA:
      return "the driver no longer lists it, as after a change of PFC or queues";
    case EAGAIN:
      return "the netdev is being reconfigured";
    case E2BIG:
      return "the driver has more than " + std::to_string(kMaxStatistics) + " statistics";
    default:
      return "the driver did not give its statistics: " + errno_text(error);
  }
}

StatisticsDriver::StatisticsDriver(int netdev_index, std::span<const std::string> chosen, std::uint32_t surveyed)
    : netdev_(netdev_index), rows_(chosen.size(), kAbsent), surveyed_(surveyed) {
  for (std::uint32_t i = 0; i < chosen.size(); ++i) places_.emplace(chosen[i], i);
}

ReadResult StatisticsDriver::read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept {
  int error = EAGAIN;
  for (int attempt = 0; attempt < kAttempts && error == EAGAIN; ++attempt) {
    if (const int lost = netdev_.locate()) {
      return {.outcome = lost == ENODEV ? Outcome::gone : Outcome::failed, .error = static_cast<std::uint16_t>(lost)};
    }
    error = take_snapshot();
    if (!netdev_.still_there()) error = EAGAIN;
  }
  if (error != 0) return {.outcome = Outcome::failed, .error = static_cast<std::uint16_t>(error)};

  ReadResult result{.outdated = std::exchange(changed_, false)};
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (rows_[i] < kAmbiguous) {
      raw[i] = values_[rows_[i]];
    } else {
      errors[i] = ENODATA;
      result = {.outcome = Outcome::partial, .outdated = true};
    }
  }
  return result;
}

/// Returns 0 once `values_` and `rows_` belong together, or an errno: EAGAIN if the names changed meanwhile.
int StatisticsDriver::take_snapshot() noexcept {
  if (const int error = fresh_names_.fetch(netdev_)) return error;
  if (fresh_names_ != names_) {
    changed_ = names_.size() != 0 || fresh_names_.size() != surveyed_;
    names_.copy(fresh_names_);
    match_names();
  }
  if (names_.size() == 0) return 0;
  if (const int error = values_.fetch(netdev_, names_.size())) return error;
  if (const int error = fresh_names_.fetch(netdev_)) return error;
  return fresh_names_ == names_ ? 0 : EAGAIN;
}

void StatisticsDriver::match_names() noexcept {
  std::ranges::fill(rows_, kAbsent);
  for (std::uint32_t row = 0; row < names_.size(); ++row) {
    const auto place = places_.find(names_[row]);
    if (place != places_.end()) rows_[place->second] = rows_[place->second] == kAbsent ? row : kAmbiguous;
  }
}

}  // namespace rdmascope::pmd::ethtool

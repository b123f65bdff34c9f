#pragma once

#include <map>
#include <vector>

#include "engine/model/driver.h"
#include "pmd/ethtool/table.h"

namespace rdmascope::pmd::ethtool {

/// A failure to read a netdev's statistics in words.
[[nodiscard]] std::string explain_failure(int error);

/// Values come without names, and reconfiguring PFC or queues moves them, not always changing their number. So a read
/// takes the names before and after the values, and counts only if both agree.
class StatisticsDriver final : public Driver {
 public:
  /// `chosen` are the driver's own names, and `surveyed` is how many it had in all.
  StatisticsDriver(int netdev_index, std::span<const std::string> chosen, std::uint32_t surveyed);

  [[nodiscard]] ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override;
  [[nodiscard]] std::string explain(ReadResult failure) const override { return explain_failure(failure.error); }

 private:
  [[nodiscard]] int take_snapshot() noexcept;
  void match_names() noexcept;

  Netdev netdev_;
  std::map<std::string, std::uint32_t, std::less<>> places_;
  std::vector<std::uint32_t> rows_;  ///< Of each chosen counter, among `names_`.
  Names names_;
  Names fresh_names_;
  Values values_;
  const std::uint32_t surveyed_;
  bool changed_ = false;  ///< The names have, and the engine has yet to hear of it.
};

}  // namespace rdmascope::pmd::ethtool

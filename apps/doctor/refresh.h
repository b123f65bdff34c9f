#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/model/counter.h"

namespace rdmascope::doctor {

/// Works out from a counter's readings how often its source really refreshes it.
class RefreshEstimate {
 public:
  explicit RefreshEstimate(const Counter& counter);

  void add(Nanos time, std::uint64_t total);

  /// 0 if it changed from each read to the next whenever there was traffic. Nothing if the traffic was too thin or too
  /// uneven to tell.
  [[nodiscard]] std::optional<Nanos> period() const;

 private:
  std::uint64_t busy_step_;  ///< A step this large is many packets, so it was the source that held them back.
  std::optional<std::uint64_t> last_;
  std::optional<Nanos> changed_at_;
  bool just_changed_ = false;
  std::size_t changes_ = 0;
  std::size_t changes_in_a_row_ = 0;
  std::size_t busy_changes_ = 0;
  std::vector<Nanos> gaps_;
};

}  // namespace rdmascope::doctor

#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/model/selection.h"
#include "engine/model/source.h"

namespace rdmascope::plan {

struct Found {
  Presence presence;
  std::shared_ptr<Discovery> discovery;

  bool operator==(const Found&) const = default;
};

/// Which devices exist, according to all discoveries together. It asks no device anything. Any thread may use it.
class Census {
 public:
  explicit Census(std::vector<std::shared_ptr<Discovery>> discoveries) : discoveries_(std::move(discoveries)) {}

  /// The result of a scan that began after this call did. Callers that wait together share one scan.
  [[nodiscard]] std::vector<Found> take();

 private:
  std::vector<std::shared_ptr<Discovery>> discoveries_;
  std::mutex mutex_;
  std::vector<Found> found_;
  Nanos begun_at_ = -1;
};

/// Throws a UsageError if a pattern of `selection` matches none of `found`.
void check_selection(const Selection& selection, const std::vector<Found>& found);

/// For when nothing was found: says so, and what to try.
[[nodiscard]] std::string no_device_message(bool some_were_excluded);

}  // namespace rdmascope::plan

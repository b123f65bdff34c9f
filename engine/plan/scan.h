#pragma once

#include <memory>
#include <vector>

#include "engine/model/selection.h"
#include "engine/model/source.h"

namespace rdmascope::plan {

struct Found {
  Presence presence;
  std::shared_ptr<Discovery> discovery;

  bool operator==(const Found&) const = default;
};

/// Which devices exist, according to all discoveries together. It asks no device anything.
[[nodiscard]] std::vector<Found> scan_devices(const Backends& backends);

/// Throws a UsageError if a pattern of `selection` matches none of `found`.
void check_selection(const Selection& selection, const std::vector<Found>& found);

/// For when nothing was found: says so, and what to try.
[[nodiscard]] std::string no_device_message(bool some_were_excluded);

}  // namespace rdmascope::plan

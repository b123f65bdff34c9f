#pragma once

#include <string>
#include <vector>

#include "engine/owners/usage.h"
#include "engine/ring/feed.h"

namespace rdmascope::who {

/// Whether any of `streams` is a port's stream of owners.
[[nodiscard]] bool has_owners(const std::vector<Schema>& streams);

/// Each port's owners over `duration`, or over as long as it takes to read every QP again. A stop signal ends it early.
/// Throws an Error if no port gives any.
[[nodiscard]] std::vector<owners::Usage> measure(ring::Feed& feed, Nanos duration);

/// The shares of all ports together, by job or by pod.
[[nodiscard]] std::vector<owners::Share> totals_by(const std::vector<owners::Usage>& ports, owners::Grouping by);

[[nodiscard]] std::string to_text(const std::vector<owners::Usage>& ports);
[[nodiscard]] std::string to_json(const std::vector<owners::Usage>& ports);

}  // namespace rdmascope::who

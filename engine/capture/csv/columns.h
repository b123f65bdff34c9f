#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "engine/capture/csv/numbers.h"
#include "engine/model/counter.h"

namespace rdmascope::capture::csv {

/// Columns of one role add up only if they have the same origin, as IPv4 and IPv6 do. Otherwise they are rivals.
struct Origin {
  int doubt = 0;  ///< Of rivals, the one with the least is believed first.
  std::string_view family;

  auto operator<=>(const Origin&) const = default;
};

/// A column of another sampler's readings.
struct Meaning {
  Counter counter;
  Origin origin;
  Notation notation = Notation::count;
  std::uint32_t factor = 1;  ///< Seconds are kept as nanoseconds.
};

/// What a column called `name` counts: a role, a kernel name, or the name that perfquery, UFM, node_exporter or `serve`
/// has for one.
[[nodiscard]] std::optional<Meaning> meaning_of(std::string_view name);

}  // namespace rdmascope::capture::csv

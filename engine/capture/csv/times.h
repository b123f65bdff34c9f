#pragma once

#include <optional>
#include <string_view>

#include "engine/base/nanos.h"
#include "engine/capture/csv/numbers.h"

namespace rdmascope::capture::csv {

struct Date {
  Real time_ns = 0;
  bool zoned = false;  ///< If not, it was taken for UTC.
};

/// A date with the year first, such as "2026-12-25 11:00:00.25" or "2026-12-25T11:00:00+01:00". Nothing for other text.
[[nodiscard]] std::optional<Date> parse_date(std::string_view text);

/// The unit in which `time` is a Unix time between the years 2001 and 2116, or 0. At most one unit fits.
[[nodiscard]] Nanos unit_by_size(Real time);

}  // namespace rdmascope::capture::csv

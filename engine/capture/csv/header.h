#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/capture/csv/columns.h"
#include "engine/capture/csv/layout.h"
#include "engine/capture/csv/rows.h"

namespace rdmascope::capture::csv {

/// What a column's own name says about whose counter it is, as the labels of a Prometheus series do.
using Labels = std::map<Field, std::string>;

/// What each column of a table holds.
struct Header {
  char separator = ',';
  std::vector<std::string> names;
  std::map<std::string, std::size_t> by_name;  ///< In lower case, and by normal_name().
  std::array<std::optional<std::size_t>, kFieldNames.size()> fields;
  std::optional<std::size_t> link_layer;
  Nanos time_unit = 0;                                ///< 0 if the time column's name does not say.
  std::map<std::size_t, Meaning> meanings;            ///< By column.
  std::map<Labels, std::vector<std::size_t>> series;  ///< The columns of each port that a row speaks of.
  std::vector<std::size_t> skipped;

  [[nodiscard]] const std::optional<std::size_t>& operator[](Field field) const {
    return fields[static_cast<std::size_t>(field)];
  }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
};

/// The header that the present line is; nothing if it has no time column under any separator. Throws an Error if two
/// columns mean the same, or there are too many.
[[nodiscard]] std::optional<Header> read_header(Rows& rows);

}  // namespace rdmascope::capture::csv

#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/capture/csv/layout.h"
#include "engine/model/counter.h"

namespace rdmascope::capture::csv {

/// What each column of a table holds.
struct Header {
  struct Column {
    std::string name;
    std::optional<Counter> counter;  ///< Set if the name is a role or a kernel name.
    int decimals = 0;                ///< Seconds are kept as nanoseconds.
    bool reserved = false;           ///< Known, and not a counter.
  };

  char separator = ',';
  std::vector<Column> columns;
  std::array<std::optional<std::size_t>, kFieldNames.size()> fields;
  std::optional<std::size_t> link_layer;
  std::map<std::string, std::size_t> by_name;  ///< In lower case, and by normal_name().

  [[nodiscard]] const std::optional<std::size_t>& operator[](Field field) const {
    return fields[static_cast<std::size_t>(field)];
  }
  [[nodiscard]] bool has_counters() const;
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
};

/// The header that `line` is, under the separator that finds the most columns in it. Nothing if it has no time_ns
/// column. Throws an Error if two columns mean the same, or there are too many.
[[nodiscard]] std::optional<Header> read_header(std::string_view line);

}  // namespace rdmascope::capture::csv

#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/frame.h"
#include "engine/model/schema.h"

/// The CSV of `dump` and `export`, as its writer and its reader both know it. See doc/formats.md.
namespace rdmascope::capture::csv {

/// The columns that come before the counters, in order.
enum class Field : std::uint8_t {
  time_ns,
  stream,
  host,
  device,
  port,
  lid,
  source,
  seq,
  read_ns,
  lost,
  missed,
  rate_bps,
  simulated,
  flags,
  schema,
};
inline constexpr auto kFieldNames =
    std::to_array<std::string_view>({"time_ns", "stream", "host", "device", "port", "lid", "source", "seq", "read_ns",
                                     "lost", "missed", "rate_bps", "simulated", "flags", "schema"});

/// Leads the names of the PMA view's columns.
inline constexpr std::string_view kPmaPrefix = "pma.";

/// A column's name as it is compared: in lower case, with each run of punctuation as one underscore.
[[nodiscard]] std::string normal_name(std::string_view name);

/// The column of each counter: its name, unless that could be taken for another column's.
[[nodiscard]] std::vector<std::string> column_names(const Schema& schema);

/// `text` as one word that needs no quotes: anything unusual becomes %XX.
[[nodiscard]] std::string escape(std::string_view text);
[[nodiscard]] std::string unescape(std::string_view word);

/// What the other columns don't say about a stream, as KEY=VALUE words. Counters must be named as their columns are.
[[nodiscard]] std::string schema_cell(const Schema& schema);
/// Adds what `cell` says to `schema`. Throws an Error.
void read_schema_cell(std::string_view cell, Schema& schema);

/// Appends COLUMN:FLAG words to a flags cell. `column` has been escaped.
void append_flags(std::string& cell, std::string_view column, Flags flags);

struct ColumnFlag {
  std::string column;
  Flags flag;
};
/// Throws an Error.
[[nodiscard]] std::vector<ColumnFlag> read_flags_cell(std::string_view cell);

}  // namespace rdmascope::capture::csv

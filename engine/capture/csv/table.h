#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/capture/csv/header.h"
#include "engine/capture/csv/stream.h"

namespace rdmascope::capture::csv {

/// Says what the rows under one header mean. Its Errors name the column, the value and the remedy, but not the line.
class Table {
 public:
  explicit Table(Header header) : header_(std::move(header)), numbers_(header_.separator) {}

  /// Makes the present line the row that the calls below are about, and returns its time.
  Real move_to(Rows& rows);
  /// The same for all rows of one stream.
  [[nodiscard]] std::string stream_key(const Labels& labels) const;
  /// The stream that the row starts. `columns` are those of its series, and become those of its counters.
  [[nodiscard]] Stream new_stream(const Labels& labels, Schema defaults, std::vector<std::size_t>& columns);
  /// Sets all of `row` but its time. False if it only repeats the stream's last one.
  [[nodiscard]] bool read_row(const Stream& stream, const std::vector<std::size_t>& columns, Row& row);

  [[nodiscard]] std::string_view cell(Field field) const { return header_[field] ? cells_[*header_[field]] : ""; }
  [[nodiscard]] const Header& header() const noexcept { return header_; }
  [[nodiscard]] bool rounded() const noexcept { return numbers_.rounded(); }
  /// The unit in which the first time is a Unix time, or 0.
  [[nodiscard]] Nanos unix_unit() const noexcept { return unix_unit_.value_or(0); }
  [[nodiscard]] bool assumed_utc() const noexcept { return assumed_utc_; }

 private:
  [[nodiscard]] Real read_time();
  [[nodiscard]] bool read_values(const Stream& stream, const std::vector<std::size_t>& columns, Row& row);
  [[nodiscard]] std::string text(Field field, const Labels& labels) const;
  [[nodiscard]] std::optional<std::uint64_t> number(Field field, std::uint64_t most);
  [[nodiscard]] auto parse(std::size_t column, auto parser) const;
  [[noreturn]] void refuse(std::size_t column, const std::string& why) const;
  void refuse_if_another_port(bool by_time);

  Header header_;
  Numbers numbers_;
  Cells cells_;
  Cells previous_;
  std::optional<Nanos> unix_unit_;
  bool assumed_utc_ = false;
  std::map<std::pair<std::size_t, std::string>, unsigned> falls_;  ///< By a skipped column and its value.
};

}  // namespace rdmascope::capture::csv

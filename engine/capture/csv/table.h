#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/capture/csv/header.h"
#include "engine/capture/csv/numbers.h"
#include "engine/capture/csv/stream.h"

namespace rdmascope::capture::csv {

/// Says what the rows under one header mean. Its Errors name the column, the value and the remedy, but not the line.
class Table {
 public:
  /// What is known from outside the table.
  struct Given {
    std::string device;          ///< For rows that name none.
    std::uint64_t rate_bps = 0;  ///< Overrides the rows' own, unless 0.
  };

  Table(Header header, Given given);

  [[nodiscard]] const Header& header() const noexcept { return header_; }
  [[nodiscard]] bool rounded() const noexcept { return numbers_.rounded(); }

  /// Makes `cells` the row that the calls below are about. It must outlive them.
  void move_to(std::vector<std::string_view>& cells);

  /// The same for all rows of one stream.
  [[nodiscard]] const std::string& stream_key();
  /// Whether the row cannot belong to `stream`: it brings a schema, starts counting again or fills a further column.
  [[nodiscard]] bool restarts(const Stream& stream);
  [[nodiscard]] Stream new_stream();

  /// False for a row that only repeats the stream's last one.
  [[nodiscard]] bool read_row(const Stream& stream, Stream::Row& row);

 private:
  [[nodiscard]] std::string_view cell(Field field) const;
  [[nodiscard]] std::string text(Field field) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::size_t column, int decimals = 0);
  [[nodiscard]] std::optional<std::uint64_t> number(Field field, std::uint64_t most);
  [[nodiscard]] std::uint64_t line_rate() const;
  [[noreturn]] void refuse(std::size_t column, const std::string& why) const;
  void read_values(const Stream& stream, Stream::Row& row);

  Header header_;
  Given given_;
  Numbers numbers_;
  std::vector<std::size_t> counter_columns_;
  const std::vector<std::string_view>* cells_ = nullptr;
  std::string key_;
};

}  // namespace rdmascope::capture::csv

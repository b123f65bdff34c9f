#pragma once

#include <cstddef>
#include <cstdio>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/model/frame_sink.h"

namespace rdmascope::export_ {

/// Writes frames as one wide table: a row a frame, a column of totals a counter name. See doc/formats.md.
///
/// The columns are those of the streams that it knows at the first row. A counter that turns up later has no column:
/// it is left out, with a warning. Errors are left in `out` for the caller to find, as after printf.
class CsvWriter final : public FrameSink {
 public:
  explicit CsvWriter(std::FILE* out) : out_(out) {}

  /// Makes columns for a stream that may begin only after the first row.
  void expect(const Schema& schema);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override { streams_.erase(id); }

  /// Writes the header, if no row has called for it.
  void finish();

 private:
  struct Cell {
    std::size_t column;
    std::size_t counter;
    std::string flag_name;
  };
  struct Stream {
    std::string identity;     ///< From the comma after time_ns to the one before seq.
    std::string properties;   ///< From the comma after missed to the one before flags.
    std::string schema_cell;  ///< Emptied by its first row.
    std::vector<Cell> cells;  ///< By column.
  };

  void write_row(Stream& stream, const FrameBlock& block, std::size_t frame);

  std::FILE* out_;
  std::vector<std::string> columns_;
  std::map<std::string, std::size_t> column_of_;  ///< By name in lower case, as SQL compares them.
  std::set<std::string> left_out_;
  std::map<StreamId, Stream> streams_;
  std::string row_;
  std::string flags_;
  bool pma_view_ = false;
  bool header_written_ = false;
};

}  // namespace rdmascope::export_

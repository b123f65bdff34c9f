#include "engine/export/csv_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/capture/csv/layout.h"
#include "engine/model/pma.h"
#include "engine/model/roles.h"

namespace rdmascope::export_ {
namespace {

namespace csv = capture::csv;

void append_number(std::string& row, auto number) {
  std::array<char, 24> digits;
  row.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

std::string cell_of(const auto& optional) { return optional ? std::to_string(*optional) : ""; }

}  // namespace

void CsvWriter::expect(const Schema& schema) {
  if (header_written_) return;
  pma_view_ = pma_view_ || schema.pma_view;
  for (std::string& name : csv::column_names(schema)) {
    if (column_of_.try_emplace(lower_case(name), columns_.size()).second) columns_.push_back(std::move(name));
  }
}

void CsvWriter::begin_stream(StreamId id, const Schema& schema) {
  expect(schema);
  Stream stream{.identity = "," + csv_cell(schema.name) + "," + csv_cell(schema.host) + "," + csv_cell(schema.device) +
                            "," + cell_of(schema.port) + "," + cell_of(schema.lid) + "," + csv_cell(schema.source) +
                            ",",
                .properties = "," + (schema.rate_bps == 0 ? "" : std::to_string(schema.rate_bps)) +
                              (schema.simulated ? ",true," : ",false,")};

  const std::vector<std::string> names = csv::column_names(schema);
  std::vector<bool> has_column;
  std::vector<std::string> news;
  Schema written = schema;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto column = column_of_.find(lower_case(names[i]));
    has_column.push_back(column != column_of_.end());
    written.counters[i].name = names[i];
    if (has_column.back()) {
      stream.cells.push_back({column->second, i, csv::escape(names[i])});
    } else if (left_out_.insert(names[i]).second) {
      news.push_back(names[i]);
    }
  }
  if (!news.empty()) {
    log::warn(schema.name +
              " has counters that were not known when the CSV header was written, and they are left out: " +
              join(news) + ". To keep such counters use --format jsonl, or record and then export the file");
  }
  if (stream.cells.empty()) return;
  written.counters = subset(written.counters, has_column);
  stream.schema_cell = csv::schema_cell(written);
  std::ranges::sort(stream.cells, {}, &Cell::column);
  streams_.insert_or_assign(id, std::move(stream));
}

void CsvWriter::finish() {
  if (std::exchange(header_written_, true)) return;
  std::vector<std::string> cells(csv::kFieldNames.begin(), csv::kFieldNames.end());
  for (const std::string& name : columns_) cells.push_back(csv_cell(name));
  if (pma_view_) {
    for (const PmaField& field : kPmaFields) cells.push_back(std::string(csv::kPmaPrefix).append(field.name));
  }
  std::fputs((join(cells, ",") + "\n").c_str(), out_);
}

void CsvWriter::frames(StreamId id, const FrameBlock& block) {
  const auto stream = streams_.find(id);
  if (stream == streams_.end() || block.frames == 0) return;
  finish();
  for (std::size_t frame = 0; frame < block.frames; ++frame) write_row(stream->second, block, frame);
}

void CsvWriter::write_row(Stream& stream, const FrameBlock& block, std::size_t frame) {
  const FrameHeader& header = block.headers[frame];
  const std::uint64_t* const values = block.values_of(frame);
  const Flags* const flags = block.flags_of(frame);

  row_.clear();
  append_number(row_, header.time_ns);
  append_number(row_.append(stream.identity), header.seq);
  append_number(row_ += ',', header.read_ns);
  append_number(row_ += ',', header.lost);
  append_number(row_ += ',', header.missed);
  flags_.clear();
  for (const Cell& cell : stream.cells) {
    if (flags[cell.counter] != 0) csv::append_flags(flags_, cell.flag_name, flags[cell.counter]);
  }
  row_.append(stream.properties).append(flags_).append(",").append(std::exchange(stream.schema_cell, {}));

  std::size_t columns = 0;
  for (const Cell& cell : stream.cells) {
    for (; columns <= cell.column; ++columns) row_ += ',';
    if ((flags[cell.counter] & kMissing) == 0) append_number(row_, values[cell.counter]);
  }
  row_.append(columns_.size() - columns, ',');
  for (std::size_t field = 0; pma_view_ && field < PmaView::kFields; ++field) {
    row_ += ',';
    if (block.pma != nullptr && (block.pma[frame].known >> field & 1) != 0) {
      append_number(row_, block.pma[frame].values[field]);
    }
  }
  row_ += '\n';
  std::fwrite(row_.data(), 1, row_.size(), out_);
}

}  // namespace rdmascope::export_

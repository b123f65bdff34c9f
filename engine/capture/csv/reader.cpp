#include "engine/capture/csv/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/csv/table.h"
#include "engine/capture/records.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::uint64_t kMostTitleLines = 1000;
constexpr std::size_t kMostOpenCounters = std::size_t{1} << 18;
constexpr std::size_t kCellsInABatch = std::size_t{1} << 16;
/// Rows of a stream from which its schema is learnt. Rivals need all that can be held, since many count seldom.
constexpr std::size_t kProbedRows = 128;
constexpr std::size_t kMostHeldCells = std::size_t{1} << 22;
constexpr std::size_t kCellsInARowsHeader = 16;
constexpr std::size_t kMostNamesListed = 12;

/// "traces/rack7.csv.gz" stands for a device "rack7".
std::string stem_of(const std::string& path) {
  std::string stem = path.substr(path.rfind('/') + 1);
  for (const std::string_view suffix : {".gz", ".csv", ".tsv", ".txt"}) {
    if (stem.size() > suffix.size() && lower_case(stem).ends_with(suffix)) stem.resize(stem.size() - suffix.size());
  }
  return stem;
}

std::string list_skipped(const Header& header) {
  std::vector<std::string> names;
  for (const std::size_t column : header.skipped) {
    if (names.size() <= kMostNamesListed)
      names.push_back(names.size() < kMostNamesListed ? header.names[column].substr(0, 60) : "...");
  }
  return join(names);
}

class Reader final : public Player {
 public:
  Reader(Input input, const PlayOptions& options) : Player(input.name()), rows_(std::move(input)), options_(options) {
    std::string problem;
    while (!table_ && rows_.number() < kMostTitleLines && at_line([&] { return rows_.next(); })) {
      if (rows_.line().find('\0') != std::string::npos) break;
      std::optional<Header> header = at_line([&] { return read_header(rows_); });
      if (header && !header->series.empty()) {
        use(std::move(*header));
      } else if (header) {
        problem = fmt::format(
            ", line {}: no column is a known counter ({}); give each counter a column of totals, named by role, such "
            "as rx_bytes, or as the kernel does, such as port_rcv_data. If each row has one counter's name and value, "
            "turn the rows into columns, as pandas' pivot() or DuckDB's PIVOT does",
            rows_.number(), list_skipped(*header));
      }
    }
    if (table_) return;
    if (!problem.empty()) throw Error(name() + problem);
    throw Error(
        fmt::format("{} is neither a capture nor CSV with a time_ns column: no header row in UTF-8 names one, or a "
                    "time, timestamp or ts, from line 1 to line {}",
                    name(), rows_.number()));
  }

  bool pump(FrameSink& sink) override {
    if (finished_) return false;
    for (std::size_t cells = 0; cells < kCellsInABatch && !finished_;) {
      finished_ = !at_line([&] { return rows_.next(); });
      if (!finished_) at_line([&] { take_line(sink); });
      // Each batch visits every stream, so blank lines under a wide header must not pass for rows.
      cells += std::min(table_->header().names.size(), rows_.line().size() + 1);
    }
    at_line([&] { release_all(sink, finished_ || held_cells_ > kMostHeldCells); });
    if (!finished_) return true;
    end_table(sink);
    if (contents_.frames == 0) warn("it has no row with a counter's value");
    if (repeats_ != 0) warn("rows that only repeat the one before were skipped: " + std::to_string(repeats_));
    if (rows_.input().cut_short()) warn("its gzip data is cut short, and whatever followed is gone");
    contents_.complete = contents_.complete && !rows_.input().cut_short();
    return false;
  }

 private:
  struct Open {
    std::vector<std::size_t> columns;  ///< Where each of a row's values is in the table.
    Stream stream;
    std::optional<StreamId> id;
    bool settled = false;
    Overlaps::Sketch sketch;
  };

  template <class Step>
  std::invoke_result_t<Step> at_line(Step step) {
    try {
      return step();
    } catch (const Error& error) {
      throw Error(fmt::format("{}, line {}: {}", name(), rows_.number(), error.what()));
    }
  }

  void use(Header header) {
    if (!header.skipped.empty())
      warn("these columns are not known counters or roles, and were skipped: " + list_skipped(header));
    header_line_ = rows_.line();
    table_.emplace(std::move(header));
    unit_ = 0;
  }

  /// Files that were joined may differ in their columns.
  bool take_header(FrameSink& sink) {
    std::optional<Header> header = rows_.unfinished() ? std::nullopt : read_header(rows_);
    if (!header || header->series.empty()) return false;
    if (header->names == table_->header().names) return true;
    end_table(sink);
    use(std::move(*header));
    return true;
  }

  void take_line(FrameSink& sink) {
    const std::string& line = rows_.line();
    if (line.find_first_not_of(",;| \t\"\x1a") == std::string::npos || line == header_line_) return;
    if (line.starts_with('#')) {
      // As a spreadsheet's #VALUE! does.
      const bool like_a_row =
          std::cmp_equal(std::ranges::count(line, table_->header().separator) + 1, table_->header().names.size());
      if (!take_header(sink) && like_a_row)
        warn(fmt::format("line {} looks like a row, but starts with # and was skipped", rows_.number()));
      return;
    }
    try {
      const Real time = table_->move_to(rows_);
      for (const auto& [labels, columns] : table_->header().series) take_row(sink, labels, columns, {.time = time});
    } catch (const Error& error) {
      if (take_header(sink)) return;
      if (!rows_.unfinished()) throw;
      contents_.complete = false;
      warn(fmt::format("line {}, the last, seems cut off and was skipped: {}", rows_.number(), error.what()));
    }
  }

  void take_row(FrameSink& sink, const Labels& labels, const std::vector<std::size_t>& columns, Row row) {
    const auto [place, is_new] = places_.try_emplace(table_->stream_key(labels), streams_.size());
    if (is_new) streams_.emplace_back();
    std::unique_ptr<Open>& open = streams_[place->second];
    if (!open || !table_->cell(Field::schema).empty()) start(sink, open, labels, columns);
    if (!table_->read_row(open->stream, open->columns, row)) {
      ++repeats_;
      return;
    }
    if (rows_.unfinished()) check_last_cell(*open, row);
    if (open->stream.outgrown_by(row)) start(sink, open, labels, columns);
    held_cells_ += row.values.size() + kCellsInARowsHeader;
    open->stream.hold(std::move(row));
  }

  /// A number that was cut short is nearly always less than the one before it.
  void check_last_cell(const Open& open, const Row& row) {
    const auto i = static_cast<std::size_t>(std::ranges::find(open.columns, table_->header().names.size() - 1) -
                                            open.columns.begin());
    const bool at_risk = i < open.columns.size();
    const std::uint64_t before = at_risk && open.stream.last() != nullptr ? open.stream.last()->values[i] : 0;
    if (rows_.input().cut_short() || (at_risk && ((row.flags[i] & kMissing) != 0 || row.values[i] < before)))
      throw Error("its last cell may be incomplete");
    if (at_risk && row.values[i] != before)
      warn(fmt::format("line {} has no line end, and was taken to be whole", rows_.number()));
  }

  void start(FrameSink& sink, std::unique_ptr<Open>& open, const Labels& labels, std::vector<std::size_t> columns) {
    Stream stream =
        table_->new_stream(labels, {.device = stem_of(name()), .rate_bps = options_.line_rate_bps}, columns);
    if (open) {
      end(sink, *open);
    } else if (table_->header()[Field::schema] && table_->cell(Field::schema).empty()) {
      warn(fmt::format("line {} starts {} without a schema, so its counters were taken by their names", rows_.number(),
                       stream.schema().name));
    }
    open_counters_ += columns.size();
    if (streams_.size() > kMaxStreams || open_counters_ > kMostOpenCounters) {
      throw Error(
          fmt::format("the file has more than {} streams or {} counters in all; do its device and port columns hold "
                      "something else?",
                      kMaxStreams, kMostOpenCounters));
    }
    open = std::make_unique<Open>(Open{std::move(columns), std::move(stream)});
  }

  /// A time's size gives its unit. But a clock that counts from boot can be as large as a Unix time in a longer unit,
  /// so a unit in the column's name holds unless the rows refute it.
  Nanos choose_unit() {
    const Nanos named = table_->header().time_unit;
    const Nanos by_size = table_->unix_unit();
    if (named == 0) return by_size;
    const auto plausible = [&](const auto& open) { return !open || open->stream.plausible(named); };
    if (by_size == 0 || by_size == named || (by_size > named && std::ranges::all_of(streams_, plausible))) return named;
    warn(fmt::format("its times were read in units of {}, which their size shows, and not as their column's name says",
                     format_duration(by_size)));
    return by_size;
  }

  void release(FrameSink& sink, Open& open) {
    if (unit_ == 0) unit_ = choose_unit();
    if (!std::exchange(open.settled, true)) {
      open.stream.settle(unit_);
      if (!open.stream.schema().counters.empty()) open.id = announce(sink, open.stream.schema());
    }
    held_cells_ -= open.stream.held() * (open.columns.size() + kCellsInARowsHeader);
    const FrameBlock block = open.stream.release(unit_);
    if (!open.id || block.frames == 0) return;
    if (options_.overlaps != nullptr && !open.stream.own()) open.sketch.add(block);
    deliver(sink, *open.id, block);
  }

  void release_all(FrameSink& sink, bool even_probing) {
    for (const auto& open : streams_) {
      if (!open) continue;
      const Stream& stream = open->stream;
      if (even_probing || open->settled || stream.own() || (stream.held() >= kProbedRows && !stream.has_rivals()))
        release(sink, *open);
    }
  }

  void end(FrameSink& sink, Open& open) {
    release(sink, open);
    if (open.id) sink.end_stream(*open.id);
    for (std::string& doubt : open.stream.doubts()) warn(std::move(doubt));
    if (options_.overlaps != nullptr) options_.overlaps->check(name(), open.stream.schema(), std::move(open.sketch));
    open_counters_ -= open.columns.size();
  }

  void end_table(FrameSink& sink) {
    release_all(sink, true);
    for (const auto& open : std::exchange(streams_, {})) {
      if (open) end(sink, *open);
    }
    places_.clear();
    if (table_->rounded()) warn("counts that have a fraction were rounded to whole numbers");
    if (table_->assumed_utc()) warn("its dates name no time zone, and were taken for UTC");
  }

  Rows rows_;
  PlayOptions options_;
  std::optional<Table> table_;
  std::string header_line_;
  Nanos unit_ = 0;                              ///< Of the table's times; 0 until its first frames are due.
  std::vector<std::unique_ptr<Open>> streams_;  ///< In the order of their first rows.
  std::map<std::string, std::size_t> places_;   ///< In `streams_`, by key.
  std::size_t open_counters_ = 0;
  std::size_t held_cells_ = 0;
  std::uint64_t repeats_ = 0;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Player> read(Input input, const PlayOptions& options) {
  return std::make_unique<Reader>(std::move(input), options);
}

}  // namespace rdmascope::capture::csv

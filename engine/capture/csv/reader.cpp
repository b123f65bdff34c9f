#include "engine/capture/csv/reader.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/capture/csv/rows.h"
#include "engine/capture/csv/table.h"
#include "engine/capture/records.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::uint64_t kMostTitleLines = 1000;
constexpr std::size_t kMostOpenCounters = std::size_t{1} << 18;
/// Rows of a stream from which its period and its columns are learnt.
constexpr std::size_t kProbedRows = 128;
constexpr std::size_t kCellsInABatch = std::size_t{1} << 16;
/// Batches that a stream's first rows may wait for more of them.
constexpr unsigned kLongestProbe = 64;
constexpr std::size_t kMostNamesListed = 12;

/// "traces/rack7.csv.gz" stands for a device "rack7".
std::string stem_of(const std::string& path) {
  std::string stem = path.substr(path.rfind('/') + 1);
  for (const std::string_view suffix : {".gz", ".csv", ".tsv", ".txt"}) {
    if (stem.size() > suffix.size() && lower_case(stem).ends_with(suffix)) stem.resize(stem.size() - suffix.size());
  }
  return stem;
}

std::string list_unknown_columns(const Header& header) {
  std::vector<std::string> names;
  for (const auto& column : header.columns) {
    if (column.counter || column.reserved || names.size() > kMostNamesListed) continue;
    names.push_back(names.size() < kMostNamesListed ? column.name.substr(0, 60) : "...");
  }
  return join(names);
}

class Reader final : public Player {
 public:
  Reader(Input input, const PlayOptions& options)
      : Player(input.name()), rows_(std::move(input)), given_{stem_of(rows_.input().name()), options.line_rate_bps} {
    find_header();
  }

  bool pump(FrameSink& sink) override {
    if (finished_) return false;
    for (std::size_t cells = 0; cells < kCellsInABatch && !finished_;) {
      finished_ = !at_line([&] { return rows_.next(); });
      if (!finished_) take_line(sink);
      // Each batch visits every stream, so blank lines under a wide header must not pass for rows.
      cells += std::min(table_->header().columns.size(), rows_.line().size() + 1);
    }
    release_all(sink, finished_);
    if (finished_) finish(sink);
    return !finished_;
  }

 private:
  struct Open {
    Stream stream;
    std::uint64_t order;
    std::optional<StreamId> id;
    bool settled = false;
    unsigned batches_waited = 0;
  };

  [[noreturn]] void fail(const std::string& why, std::uint64_t line) const {
    throw Error(rows_.input().name() + ", line " + std::to_string(line) + ": " + why);
  }

  template <class Step>
  std::invoke_result_t<Step> at_line(Step step) {
    try {
      return step();
    } catch (const Error& error) {
      fail(error.what(), rows_.number());
    }
  }

  void find_header() {
    std::optional<std::pair<Header, std::uint64_t>> without_counters;
    while (rows_.number() < kMostTitleLines && at_line([&] { return rows_.next(); })) {
      if (rows_.line().find('\0') != std::string::npos) break;
      auto header = at_line([&] { return read_header(rows_.line()); });
      if (header && header->has_counters()) return use(std::move(*header));
      if (header) without_counters.emplace(std::move(*header), rows_.number());
    }
    if (without_counters) {
      fail("no column is a known counter (" + list_unknown_columns(without_counters->first) +
               "); give each counter a column of totals, named by role, such as rx_bytes, or as the kernel does, such "
               "as port_rcv_data",
           without_counters->second);
    }
    throw Error(rows_.input().name() +
                " is neither a capture nor CSV with a time_ns column: no header row names one, from line 1 to line " +
                std::to_string(rows_.number()));
  }

  void use(Header header) {
    const std::string unknown = header[Field::schema] ? "" : list_unknown_columns(header);
    if (!unknown.empty()) warn("these columns are not known counters or roles, and were skipped: " + unknown);
    header_line_ = rows_.line();
    rounded_ = rounded_ || (table_ && table_->rounded());
    table_.emplace(std::move(header), given_);
  }

  void take_line(FrameSink& sink) {
    const std::string& line = rows_.line();
    if (line.find_first_not_of(",;| \t\"\x1a") == std::string::npos || line == header_line_) return;
    if (!rows_.unfinished() && (line.find("ime") != std::string::npos || line.find("IME") != std::string::npos) &&
        normal_name(line).find("time_ns") != std::string::npos) {
      // Files that were joined may differ in their columns.
      if (auto header = at_line([&] { return read_header(line); }); header && header->has_counters()) {
        end_all(sink);
        return use(std::move(*header));
      }
    }
    if (line.starts_with("```")) return;
    if (line.starts_with('#')) {
      const auto separators = std::ranges::count(line, table_->header().separator);
      // As a spreadsheet's #VALUE! does.
      if (std::cmp_equal(separators + 1, table_->header().columns.size())) {
        warn("line " + std::to_string(rows_.number()) + " looks like a row, but starts with # and was skipped");
      }
      return;
    }

    Open* open = nullptr;
    std::optional<Stream> fresh;
    try {
      table_->move_to(rows_.cells(table_->header().separator));
      const auto found = streams_.find(table_->stream_key());
      if (found != streams_.end()) open = &found->second;
      if (open == nullptr || table_->restarts(open->stream)) fresh.emplace(table_->new_stream());
      if (!table_->read_row(fresh ? *fresh : open->stream, row_)) {
        ++repeats_;
        return;
      }
    } catch (const Error& error) {
      if (!rows_.unfinished()) fail(error.what(), rows_.number());
      return drop_last_line(error.what());
    }
    if (rows_.unfinished() && !trust_last_line(fresh ? *fresh : open->stream)) return;
    if (fresh) open = &replace(sink, open, std::move(*fresh));
    open->stream.hold(row_);
  }

  /// A number that was cut short is nearly always less than the one before it.
  bool trust_last_line(const Stream& stream) {
    const auto place = std::ranges::find(stream.columns(), table_->header().columns.size() - 1);
    const auto i = static_cast<std::size_t>(place - stream.columns().begin());
    const bool at_risk = place != stream.columns().end();
    const auto& last = stream.last();
    if (rows_.input().cut_short() ||
        (at_risk && ((row_.flags[i] & kMissing) != 0 || (last && row_.values[i] < last->values[i])))) {
      drop_last_line("its last cell may be incomplete");
      return false;
    }
    if (at_risk && (!last || row_.values[i] != last->values[i])) {
      warn("line " + std::to_string(rows_.number()) + " has no line end, and was taken to be whole");
    }
    return true;
  }

  void drop_last_line(const std::string& why) {
    contents_.complete = false;
    warn("line " + std::to_string(rows_.number()) + ", the last, seems cut off and was skipped: " + why);
  }

  Open& replace(FrameSink& sink, Open* old, Stream stream) {
    if (old != nullptr) end(sink, *old);
    if (old == nullptr && table_->header()[Field::schema] && stream.kind() == Stream::Kind::readings) {
      warn("line " + std::to_string(rows_.number()) + " starts " + stream.schema().name +
           " without a schema, so its counters were taken by their names");
    }
    open_counters_ += stream.columns().size();
    if (streams_.size() >= kMaxStreams || open_counters_ > kMostOpenCounters) {
      fail("the file has more than " + std::to_string(kMaxStreams) + " streams or " +
               std::to_string(kMostOpenCounters) +
               " counters in all; do its device and port columns hold something else?",
           rows_.number());
    }
    return streams_.insert_or_assign(table_->stream_key(), Open{std::move(stream), opened_++}).first->second;
  }

  void begin(FrameSink& sink, Open& open) {
    open_counters_ -= open.stream.columns().size();
    open.stream.settle();
    open_counters_ += open.stream.columns().size();
    open.settled = true;
    if (open.stream.columns().empty()) return;
    open.id = announce(sink, open.stream.schema());
  }

  void release(FrameSink& sink, Open& open) {
    const FrameBlock block = open.stream.release();
    if (block.frames != 0) deliver(sink, *open.id, block);
  }

  std::vector<Open*> in_order() {
    std::vector<Open*> all;
    for (auto& [key, open] : streams_) all.push_back(&open);
    std::ranges::sort(all, {}, &Open::order);
    return all;
  }

  void release_all(FrameSink& sink, bool even_probing) {
    const std::vector<Open*> all = in_order();
    for (Open* open : all) {
      if (!open->settled && (even_probing || open->stream.kind() == Stream::Kind::totals ||
                             open->stream.held() >= kProbedRows || ++open->batches_waited == kLongestProbe)) {
        begin(sink, *open);
      }
    }
    for (Open* open : all) {
      if (open->settled) release(sink, *open);
    }
  }

  void end(FrameSink& sink, Open& open) {
    if (!open.settled) begin(sink, open);
    release(sink, open);
    if (open.id) sink.end_stream(*open.id);
    if (const auto names = open.stream.implausible_counters(); !names.empty()) {
      warn("on " + open.stream.schema().name + " these fall or leap in many rows, which were passed over: " +
           join(names) + ". Are they running totals, and are time_ns and the line rate right?");
    }
    open_counters_ -= open.stream.columns().size();
  }

  void end_all(FrameSink& sink) {
    release_all(sink, true);
    for (Open* open : in_order()) end(sink, *open);
    streams_.clear();
  }

  void finish(FrameSink& sink) {
    end_all(sink);
    if (contents_.frames == 0) warn("it has no row with a counter's value");
    if (repeats_ != 0) warn("rows that only repeat the one before were skipped: " + std::to_string(repeats_));
    if (rounded_ || table_->rounded()) warn("times and counts that have a fraction were rounded to whole numbers");
    if (rows_.input().cut_short()) {
      contents_.complete = false;
      warn("its gzip data is cut short, and whatever followed is gone");
    }
  }

  Rows rows_;
  Table::Given given_;
  std::optional<Table> table_;
  std::string header_line_;
  std::map<std::string, Open> streams_;
  Stream::Row row_;
  std::size_t open_counters_ = 0;
  std::uint64_t opened_ = 0;
  std::uint64_t repeats_ = 0;
  bool rounded_ = false;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Player> read(Input input, const PlayOptions& options) {
  return std::make_unique<Reader>(std::move(input), options);
}

}  // namespace rdmascope::capture::csv

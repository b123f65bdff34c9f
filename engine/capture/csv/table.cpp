#include "engine/capture/csv/table.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/base/counted.h"
#include "engine/base/error.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/records.h"
#include "engine/model/roles.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLongestQuoted = 40;
constexpr std::uint64_t kAny = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t kAny32 = std::numeric_limits<std::uint32_t>::max();

}  // namespace

Table::Table(Header header, Given given)
    : header_(std::move(header)), given_(std::move(given)), numbers_(header_.separator) {
  for (std::size_t i = 0; i < header_.columns.size(); ++i) {
    if (header_.columns[i].counter) counter_columns_.push_back(i);
  }
}

void Table::move_to(std::vector<std::string_view>& cells) {
  const std::size_t columns = header_.columns.size();
  while (cells.size() > columns && cells.back().empty()) cells.pop_back();
  if (cells.size() != columns) {
    throw Error("it has " + counted(cells.size(), "cell") + " where the header has " + std::to_string(columns) +
                (cells.size() > columns ? "; does a number or a name contain the separator?"
                                        : "; complete the row, or start it with # to have it skipped"));
  }
  cells_ = &cells;
}

std::string_view Table::cell(Field field) const { return header_[field] ? (*cells_)[*header_[field]] : ""; }

std::string Table::text(Field field) const {
  std::string_view name = trim(cell(field));
  if (name.size() > kLongestName) refuse(*header_[field], "is longer than " + std::to_string(kLongestName) + " bytes");
  if (name.starts_with('\'') && name.find_first_of("=+-@") == 1) name.remove_prefix(1);  // See csv_cell().
  return std::string(name);
}

void Table::refuse(std::size_t column, const std::string& why) const {
  const std::string_view value = (*cells_)[column];
  throw Error(header_.columns[column].name + " '" + printable(value.substr(0, kLongestQuoted)) +
              (value.size() > kLongestQuoted ? "...' " : "' ") + why);
}

std::optional<std::uint64_t> Table::number(std::size_t column, int decimals) {
  try {
    return numbers_.read((*cells_)[column], decimals);
  } catch (const Error& error) {
    refuse(column, error.what());
  }
}

std::optional<std::uint64_t> Table::number(Field field, std::uint64_t most) {
  const auto value = header_[field] ? number(*header_[field]) : std::nullopt;
  if (value > most) refuse(*header_[field], "is out of range");
  return value;
}

std::uint64_t Table::line_rate() const {
  const std::string_view rate = cell(Field::rate_bps);
  if (given_.rate_bps != 0 || rate.empty() || rate == "0") return given_.rate_bps;
  if (rate.find_first_of("bBgGmMtT") == std::string_view::npos) {
    try {
      if (const auto bps = Numbers(numbers_).read(rate); !bps || *bps >= 1'000'000) return bps.value_or(0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): 1E+11 has lost nothing here, and is read below.
    }
  }
  try {
    return parse_bit_rate(rate);
  } catch (const UsageError&) {
    refuse(*header_[Field::rate_bps], "is not a line rate; give bits a second, such as 100000000000 or 100G");
  }
}

const std::string& Table::stream_key() {
  key_.clear();
  for (const Field field : {Field::host, Field::stream, Field::device, Field::port, Field::lid, Field::source}) {
    key_.append(cell(field)) += '\n';
  }
  return key_;
}

bool Table::restarts(const Stream& stream) {
  if (!cell(Field::schema).empty()) return true;
  if (stream.kind() == Stream::Kind::totals) return false;
  if (stream.columns().size() == counter_columns_.size()) return false;
  auto used = stream.columns().begin();
  for (const std::size_t column : counter_columns_) {
    if (used != stream.columns().end() && *used == column) {
      ++used;
    } else if (number(column, header_.columns[column].decimals)) {
      return true;
    }
  }
  return false;
}

Stream Table::new_stream() {
  const std::string simulated = lower_case(cell(Field::simulated));
  Schema schema{.name = text(Field::stream),
                .host = text(Field::host),
                .device = text(Field::device),
                .port = header_[Field::port] ? number(Field::port, kAny32) : 1,
                .lid = number(Field::lid, std::numeric_limits<std::uint16_t>::max()),
                .source = text(Field::source),
                .rate_bps = line_rate(),
                .simulated = simulated == "true" || simulated == "1" || simulated == "yes"};
  if (schema.device.empty()) schema.device = schema.name.empty() ? given_.device : schema.name;
  if (schema.source.empty()) schema.source = "csv";
  if (schema.name.empty()) schema.name = schema.port_name() + "/" + schema.source;
  if (header_.link_layer) {
    const std::string layer = lower_case((*cells_)[*header_.link_layer]);
    if (layer == "infiniband" || layer == "ib") schema.link_layer = LinkLayer::infiniband;
    if (layer == "ethernet" || layer == "roce") schema.link_layer = LinkLayer::ethernet;
  }

  if (cell(Field::schema).empty()) {
    for (const std::size_t column : counter_columns_) schema.counters.push_back(*header_.columns[column].counter);
    return {Stream::Kind::readings, std::move(schema), counter_columns_};
  }
  read_schema_cell(cell(Field::schema), schema);
  std::vector<std::size_t> columns;
  std::vector<bool> present;
  for (const Counter& counter : schema.counters) {
    const auto column = header_.find(counter.name);
    present.push_back(column.has_value());
    if (column) columns.push_back(*column);
  }
  schema.counters = subset(schema.counters, present);
  return {Stream::Kind::totals, std::move(schema), std::move(columns)};
}

void Table::read_values(const Stream& stream, Stream::Row& row) {
  const std::vector<std::size_t>& columns = stream.columns();
  const bool totals = stream.kind() == Stream::Kind::totals;
  row.values.resize(columns.size());
  row.flags.resize(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto value = number(columns[i], totals ? 0 : header_.columns[columns[i]].decimals);
    row.values[i] = value.value_or(0);
    row.flags[i] = value ? 0 : kMissing;
    if (totals && value && stream.last() && *value < stream.last()->values[i] &&
        stream.schema().counters[i].behaviour != Behaviour::gauge) {
      refuse(columns[i], "is less than the total before it, " + std::to_string(stream.last()->values[i]) +
                             ", which rdmascope never writes; was the file sorted or edited?");
    }
  }
  if (cell(Field::flags).empty()) return;
  std::vector<Flags> by_column(header_.columns.size());
  for (const auto& [name, flag] : read_flags_cell(cell(Field::flags))) {
    if (const auto column = header_.find(name)) by_column[*column] |= flag;
  }
  for (std::size_t i = 0; i < columns.size(); ++i) row.flags[i] |= by_column[columns[i]];
}

bool Table::read_row(const Stream& stream, Stream::Row& row) {
  const std::size_t time_column = *header_[Field::time_ns];
  const auto time = number(Field::time_ns, kLatestTime - 1);
  if (!time) refuse(time_column, "is not a time, and every row needs one");
  const auto& last = stream.last();
  row.header = {.time_ns = static_cast<Nanos>(*time),
                .read_ns = static_cast<Nanos>(number(Field::read_ns, kLatestTime / 2).value_or(0)),
                .lost = number(Field::lost, kAny).value_or(0),
                .missed = static_cast<std::uint32_t>(number(Field::missed, kAny32).value_or(0))};
  if (last && row.header.time_ns < last->header.time_ns) {
    refuse(time_column, "runs backwards from " + std::to_string(last->header.time_ns) +
                            "; sort the rows by time, and give rows of several ports device and port columns");
  }
  read_values(stream, row);

  const std::uint64_t next = last ? last->header.seq + 1 : 0;
  row.header.seq = number(Field::seq, kAny).value_or(next + row.header.lost);
  if (!last) return true;
  if (row.header.seq > next) row.header.lost = row.header.seq - next;  // Rows may have been taken out.
  if (row.header.time_ns > last->header.time_ns || (stream.kind() == Stream::Kind::totals && row.header.seq >= next)) {
    return true;
  }
  for (std::size_t i = 0; i < row.values.size(); ++i) {
    if ((row.flags[i] & kMissing) != 0 || row.values[i] == last->values[i]) continue;
    refuse(time_column,
           "repeats with other values. Times must be whole nanoseconds that no spreadsheet has rounded, and rows of "
           "several ports need device and port columns");
  }
  return false;
}

}  // namespace rdmascope::capture::csv

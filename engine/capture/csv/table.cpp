#include "engine/capture/csv/table.h"

#include <algorithm>
#include <utility>

#include "engine/base/counted.h"
#include "engine/base/error.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/csv/times.h"
#include "engine/capture/records.h"
#include "engine/model/roles.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::size_t kLongestName = 256;
constexpr std::size_t kLongestQuoted = 40;
/// So many can be resets. More, each as a skipped column returns to one value, are another port's rows.
constexpr unsigned kFallsTolerated = 3;
constexpr std::size_t kMostSuspects = 1024;
constexpr std::uint64_t kAny = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t kAny32 = std::numeric_limits<std::uint32_t>::max();

}  // namespace

void Table::refuse(std::size_t column, const std::string& why) const {
  const std::string_view value = cells_[column];
  throw Error(header_.names[column] + " '" + printable(value.substr(0, kLongestQuoted)) +
              (value.size() > kLongestQuoted ? "...' " : "' ") + why);
}

auto Table::parse(std::size_t column, auto parser) const {
  try {
    return parser(cells_[column]);
  } catch (const Error& error) {
    refuse(column, error.what());
  }
}

/// For a row that cannot follow its stream's last one, since its time does not go on or since a total has fallen.
void Table::refuse_if_another_port(bool by_time) {
  for (const std::size_t column : header_.skipped) {
    const std::string_view value = cells_[column];
    if (column >= previous_.size() || value == previous_[column]) continue;
    if (falls_.size() == kMostSuspects) falls_.clear();
    const bool is_name = value.find_first_not_of("0123456789.,+-eE:/ TZ") != std::string_view::npos;
    if (by_time ? is_name : ++falls_[{column, std::string(value)}] > kFallsTolerated) {
      refuse(column, "seems to name another port than the row before does; call that column host, device or port");
    }
  }
}

Real Table::move_to(Rows& rows) {
  std::swap(cells_, previous_);
  if (!rows.split(header_.separator, true, cells_)) throw Error("a quote is opened and never closed");
  const std::size_t columns = header_.names.size();
  cells_.drop_empty_beyond(columns);
  if (cells_.size() == columns) return read_time();
  throw Error("it has " + counted(cells_.size(), "cell") + " where the header has " + std::to_string(columns) +
              (cells_.size() > columns ? "; does a number or a name contain the separator?"
                                       : "; complete the row, or start it with # to have it skipped"));
}

Real Table::read_time() {
  return parse(*header_[Field::time_ns], [&](std::string_view text) {
    if (text.find_first_of(":/") != std::string_view::npos) {
      const std::optional<Date> date = parse_date(text);
      if (!date || date->time_ns < 0) throw Error("is not a date with the year first, such as 2026-12-25 11:00:00");
      assumed_utc_ = assumed_utc_ || !date->zoned;
      if (!unix_unit_) unix_unit_ = header_.time_unit = 1;
      return date->time_ns;
    }
    const std::optional<Real> time = numbers_.real(text, header_.time_unit == 1 ? Notation::count : Notation::fraction);
    if (!time) throw Error("is not a time, and every row needs one");
    if (!unix_unit_) unix_unit_ = unit_by_size(*time);
    if (unix_unit_ == 0 && header_.time_unit == 0)
      throw Error("is not a Unix time, so its unit is unknown; call the column time_s, time_ms, time_us or time_ns");
    return *time;
  });
}

std::string Table::text(Field field, const Labels& labels) const {
  std::string_view name = labels.contains(field) ? labels.at(field) : trim(cell(field));
  if (name.size() > kLongestName)
    throw Error("one of its names is longer than " + std::to_string(kLongestName) + " bytes");
  if (name.starts_with('\'') && name.find_first_of("=+-@") == 1) name.remove_prefix(1);  // See csv_cell().
  return std::string(name);
}

std::optional<std::uint64_t> Table::number(Field field, std::uint64_t most) {
  if (!header_[field]) return std::nullopt;
  const auto value = parse(*header_[field], [&](std::string_view text) { return numbers_.whole(text); });
  if (value > most) refuse(*header_[field], "is out of range");
  return value;
}

std::string Table::stream_key(const Labels& labels) const {
  std::string key;
  for (const Field field : {Field::host, Field::stream, Field::device, Field::port, Field::lid, Field::source})
    key.append(cell(field)) += '\n';
  for (const auto& [field, label] : labels)
    key.append(kFieldNames[static_cast<std::size_t>(field)]).append(label) += '\n';
  return key;
}

Stream Table::new_stream(const Labels& labels, Schema defaults, std::vector<std::size_t>& columns) {
  const std::string simulated = lower_case(cell(Field::simulated));
  const std::string layer = header_.link_layer ? lower_case(cells_[*header_.link_layer]) : "";
  Schema schema{.name = text(Field::stream, labels),
                .host = text(Field::host, labels),
                .device = text(Field::device, labels),
                .port = header_[Field::port] ? number(Field::port, kAny32) : std::nullopt,
                .lid = number(Field::lid, std::numeric_limits<std::uint16_t>::max()),
                .source = text(Field::source, labels),
                .rate_bps = defaults.rate_bps,
                .simulated = simulated == "true" || simulated == "1" || simulated == "yes"};
  if (const auto label = labels.find(Field::port); label != labels.end()) {
    const std::size_t colon = label->second.find(':');  // `serve` calls another node's port LID:PORT.
    schema.port = parse_unsigned(label->second.substr(colon + 1));
    if (colon != std::string::npos) {
      schema.lid = parse_unsigned(label->second.substr(0, colon));
      schema.metadata["remote"] = "true";
    }
  }
  schema.scope = implied_scope(schema);
  if (layer == "infiniband" || layer == "ib") schema.link_layer = LinkLayer::infiniband;
  if (layer == "ethernet" || layer == "roce") schema.link_layer = LinkLayer::ethernet;
  if (schema.device.empty()) schema.device = schema.name.empty() ? std::move(defaults.device) : schema.name;
  if (schema.source.empty()) schema.source = "csv";
  if (schema.name.empty()) schema.name = schema.port_name() + "/" + schema.source;
  if (schema.rate_bps == 0 && header_[Field::rate_bps]) {
    schema.rate_bps = parse(*header_[Field::rate_bps], [&](std::string_view rate) {
      if (rate.find_first_of("bBgGmMtT") != std::string_view::npos) return parse_bit_rate(rate);
      const std::uint64_t bps = Numbers(numbers_).whole(rate, Notation::shortest).value_or(0);
      return bps == 0 ? 0 : parse_bit_rate(std::to_string(bps));
    });
  }

  std::vector<Origin> origins;
  if (cell(Field::schema).empty()) {
    for (const std::size_t column : columns) {
      schema.counters.push_back(header_.meanings.at(column).counter);
      origins.push_back(header_.meanings.at(column).origin);
    }
    return {std::move(schema), std::move(origins)};
  }
  schema.scope = Scope::port;  // What a schema cell leaves out.
  read_schema_cell(cell(Field::schema), schema);
  columns.clear();
  std::vector<bool> present;
  for (const Counter& counter : schema.counters) {
    const auto column = header_.find(counter.name);
    present.push_back(column.has_value());
    if (column) columns.push_back(*column);
  }
  schema.counters = subset(schema.counters, present);
  return {std::move(schema), {}};
}

/// True if any differs from the last row's.
bool Table::read_values(const Stream& stream, const std::vector<std::size_t>& columns, Row& row) {
  static const Meaning kTotal;
  const Row* const last = stream.last();
  row.values.assign(columns.size(), 0);
  row.flags.assign(columns.size(), 0);
  if (!cell(Field::flags).empty()) {
    std::vector<Flags> by_column(header_.names.size());
    for (const auto& [name, flag] : read_flags_cell(cell(Field::flags))) {
      if (const auto column = header_.find(name)) by_column[*column] |= flag;
    }
    for (std::size_t i = 0; i < columns.size(); ++i) row.flags[i] = by_column[columns[i]];
  }
  bool changed = false;
  bool fell = false;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Meaning& meaning = stream.own() ? kTotal : header_.meanings.at(columns[i]);
    const auto value = parse(
        columns[i], [&](std::string_view text) { return numbers_.whole(text, meaning.notation, meaning.factor); });
    row.values[i] = value.value_or(0);
    if (!value) row.flags[i] |= kMissing;
    if (!value || last == nullptr) continue;
    changed = changed || *value != last->values[i];
    if (*value >= last->values[i] ||
        (stream.own() ? stream.schema().counters[i] : meaning.counter).behaviour == Behaviour::gauge)
      continue;
    fell = true;
    if (stream.own())
      refuse(columns[i],
             "is less than the total before it, which rdmascope never writes; was the file sorted or edited?");
  }
  if (fell) refuse_if_another_port(false);
  return changed;
}

bool Table::read_row(const Stream& stream, const std::vector<std::size_t>& columns, Row& row) {
  const Row* const last = stream.last();
  const std::size_t time_column = *header_[Field::time_ns];
  if (last != nullptr && row.time < last->time) {
    refuse_if_another_port(true);
    refuse(time_column,
           "runs backwards; sort the rows by time, and give rows of several ports device and port columns");
  }

  const bool changed = read_values(stream, columns, row);

  const std::uint64_t next = last != nullptr ? last->header.seq + 1 : 0;
  row.header = {.read_ns = static_cast<Nanos>(number(Field::read_ns, kLatestTime / 2).value_or(0)),
                .lost = number(Field::lost, kAny).value_or(0),
                .missed = static_cast<std::uint32_t>(number(Field::missed, kAny32).value_or(0))};
  row.header.seq = number(Field::seq, kAny).value_or(next + row.header.lost);
  if (last == nullptr) return true;
  if (row.header.seq > next) row.header.lost = row.header.seq - next;  // Rows may have been taken out.
  if (row.time > last->time || (stream.own() && row.header.seq >= next)) return true;
  if (!changed) return false;
  refuse_if_another_port(true);
  refuse(time_column,
         "repeats with other values. Times must be fine enough to tell the rows apart, and rows of several ports need "
         "device and port columns");
}

}  // namespace rdmascope::capture::csv

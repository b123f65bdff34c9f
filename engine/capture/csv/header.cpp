#include "engine/capture/csv/header.h"

#include <algorithm>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/capture/csv/rows.h"
#include "engine/model/catalog.h"
#include "engine/model/schema_codec.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::size_t kMaxColumns = kMaxCounters + 64;
constexpr int kNanosecondDecimals = 9;

bool is_time(std::string_view cell) { return normal_name(cell) == kFieldNames.front(); }

/// A column that is named by role is in the role's unit, and one with a kernel name in the hardware's.
void find_counter(Header::Column& column) {
  const std::string normal = normal_name(column.name);
  const auto known = catalog::find(normal);
  const catalog::Role* role = catalog::find_role(normal);
  if (role == nullptr) {
    column.counter = known ? known : catalog::find(column.name);
    return;
  }
  Counter& counter = column.counter.emplace(
      Counter{.name = normal, .role = normal, .unit = role->unit, .help = std::string(role->help)});
  if (known && known->scale == Scale{}) {  // A kernel name too, such as out_of_buffer, which wraps at 32 bits.
    counter.bits = known->bits;
    counter.behaviour = known->behaviour;
  }
  if (role->unit == Unit::percent || role->unit == Unit::flows) counter.behaviour = Behaviour::gauge;
  if (role->unit == Unit::seconds) {
    counter.scale = {1, kSecond};
    column.decimals = kNanosecondDecimals;
  }
}

/// A role's own column already holds the sum of its counters, so they only stand in for it.
void rank_behind_roles(std::vector<Header::Column>& columns) {
  std::set<std::string> given;
  for (const auto& column : columns) {
    if (column.counter && column.counter->name == column.counter->role) given.insert(column.counter->role);
  }
  for (auto& column : columns) {
    Counter* counter = column.counter ? &*column.counter : nullptr;
    if (counter != nullptr && counter->name != counter->role && given.contains(counter->role)) ++counter->rank;
  }
}

}  // namespace

bool Header::has_counters() const {
  return (*this)[Field::schema] || std::ranges::any_of(columns, [](const Column& c) { return c.counter.has_value(); });
}

std::optional<std::size_t> Header::find(std::string_view name) const {
  const auto found = by_name.find(lower_case(name));
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Header> read_header(std::string_view line) {
  if (line.starts_with('#')) line.remove_prefix(1);  // As numpy and gnuplot write it.
  Header header;
  std::vector<std::string_view> cells;
  for (const char separator : {',', ';', '\t', '|', kBlanks}) {
    std::string copy(line);
    if (separator == kBlanks && header.columns.size() > 1) break;
    if (!split_cells(copy, separator, cells) || cells.size() <= header.columns.size()) continue;
    if (std::ranges::none_of(cells, is_time)) continue;
    if (cells.size() > kMaxColumns) throw Error("it has more than " + std::to_string(kMaxColumns) + " columns");
    header.separator = separator;
    header.columns.clear();
    for (const std::string_view cell : cells) header.columns.push_back({.name = std::string(trim(cell))});
  }
  if (header.columns.empty()) return std::nullopt;
  while (header.columns.back().name.empty()) header.columns.pop_back();

  std::set<std::string> meanings;
  for (std::size_t i = 0; i < header.columns.size(); ++i) {
    Header::Column& column = header.columns[i];
    header.by_name.try_emplace(lower_case(column.name), i);
    std::string meaning = normal_name(column.name);
    if (meaning == "line_rate") meaning = "rate_bps";
    if (const auto* field = std::ranges::find(kFieldNames, meaning); field != kFieldNames.end()) {
      header.fields[static_cast<std::size_t>(field - kFieldNames.begin())] = i;
    } else if (meaning == "link_layer") {
      header.link_layer = i;
    } else {
      column.reserved = column.name.empty() || lower_case(column.name).starts_with(kPmaPrefix);
      if (!column.reserved) find_counter(column);
      if (!column.counter) continue;
      meaning = "counter " + column.counter->name;
    }
    column.reserved = !column.counter;
    // In a table that describes its own streams, two spellings are two drivers' counters.
    if (!meanings.insert(meaning).second && (column.reserved || !header[Field::schema])) {
      throw Error("the column '" + column.name + "' repeats an earlier one; remove or rename one of them");
    }
  }
  for (std::size_t i = 0; i < header.columns.size(); ++i)
    header.by_name.try_emplace(normal_name(header.columns[i].name), i);
  // Another sampler's columns of these names are not ours.
  for (const Field field : {Field::seq, Field::flags, Field::schema}) {
    if (!header[Field::stream]) header.fields[static_cast<std::size_t>(field)].reset();
  }
  rank_behind_roles(header.columns);
  return header;
}

}  // namespace rdmascope::capture::csv

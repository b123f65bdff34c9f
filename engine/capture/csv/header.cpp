#include "engine/capture/csv/header.h"

#include <algorithm>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/model/schema_codec.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::size_t kMaxColumns = kMaxCounters + 64;

/// What other samplers call our columns, the best first. A time's name may end in one of kTimeUnits.
constexpr std::pair<Field, std::string_view> kOtherNames[] = {
    {Field::time_ns,
     "time timestamp t_wall wall_time real realtime unix_time unixtime unix epoch epoch_time ts sample_time_start "
     "sample_time datetime date_time time_stamp date t t_mono elapsed"},
    {Field::host, "host hostname host_name node node_name nodename instance server machine"},
    {Field::device,
     "device dev device_name ibdev ib_dev ib_device rdma_device hca hca_id ca ca_name nic interface iface ifname "
     "netdev node_guid port_guid"},
    {Field::port, "port port_num port_number ib_port"},
    {Field::rate_bps, "rate_bps line_rate"},
};
constexpr std::pair<std::string_view, Nanos> kTimeUnits[] = {
    {"_ns", 1},        {"_us", kMicrosecond}, {"_ms", kMillisecond}, {"_s", kSecond},
    {"_sec", kSecond}, {"_seconds", kSecond}, {"_utc", 0},           {"", 0}};

/// Sets the header's fields to the columns that have the best names for them.
void find_fields(Header& header) {
  for (std::size_t i = 1; i < kFieldNames.size(); ++i) header.fields[i] = header.find(kFieldNames[i]);
  header.link_layer = header.find("link_layer");
  for (const auto& [field, names] : kOtherNames) {
    std::optional<std::size_t>& column = header.fields[static_cast<std::size_t>(field)];
    for (const std::string& name : split(names, ' ')) {
      for (const auto& [suffix, unit] : kTimeUnits) {
        if (column || (field != Field::time_ns && !suffix.empty())) continue;
        column = header.find(name + std::string(suffix));
        if (field == Field::time_ns) header.time_unit = unit;
      }
    }
  }
  // Another sampler's columns of these names are not ours.
  for (const Field field : {Field::seq, Field::flags, Field::schema}) {
    if (!header[Field::stream]) header.fields[static_cast<std::size_t>(field)].reset();
  }
}

/// Takes the labels off `name`: those of metric{device="mlx5_0"}, or the port of DOCA's port_0_rx_bytes.
Labels take_labels(std::string& name) {
  const std::string normal = normal_name(name);
  if (glob_matches("port_[0-8]_*", normal)) {
    const std::size_t digit = normal.find('_') + 1;
    name = normal.substr(digit + 2);
    return {{Field::port, std::to_string(normal[digit] - '0' + 1)}};  // DOCA counts ports from 0.
  }
  const std::size_t brace = name.find('{');
  if (brace == std::string::npos) return {};
  std::map<std::string, std::string> given;
  for (std::string pair : split(name.substr(brace + 1), ',')) {
    std::erase_if(pair, [](char c) { return c == '"' || c == '}'; });
    given[normal_name(pair.substr(0, pair.find('=')))] = trim(pair.substr(pair.find('=') + 1));
  }
  name = brace == 0 ? given["name"] : name.substr(0, brace);
  if (name == "rdmascope_hardware_total") name = given["counter"];
  Labels labels;
  for (const auto& [field, keys] : kOtherNames) {
    if (field != Field::host && field != Field::device && field != Field::port) continue;
    for (const std::string& key : split(keys, ' ')) {
      // Prometheus's instance is HOST:PORT.
      if (given.contains(key))
        labels.try_emplace(field, given[key].substr(0, key == "instance" ? given[key].rfind(':') : std::string::npos));
    }
  }
  return labels;
}

void find_counters(Header& header) {
  const Labels whole_row = header[Field::port] ? Labels() : Labels{{Field::port, "1"}};
  std::set<std::pair<Labels, std::string>> seen;
  for (std::size_t i = 0; i < header.names.size(); ++i) {
    std::string name = header.names[i];
    const std::optional<std::size_t> first = header.find(normal_name(name));
    const bool is_field = first && (std::ranges::count(header.fields, first) != 0 || header.link_layer == first);
    bool repeats = is_field && first != i;
    if (!is_field && !name.empty() && !lower_case(name).starts_with(kPmaPrefix)) {
      Labels labels = take_labels(name);
      labels.insert(whole_row.begin(), whole_row.end());
      if (const std::optional<Meaning> meaning = meaning_of(name)) {
        repeats = !seen.emplace(labels, meaning->counter.name).second;
        header.meanings.emplace(i, *meaning);
        header.series[header[Field::schema] ? whole_row : labels].push_back(i);
      } else if (!header[Field::schema]) {
        header.skipped.push_back(i);
      }
    }
    // In a table that describes its own streams, two spellings are two drivers' counters.
    if (repeats && (is_field || !header[Field::schema])) {
      throw Error("the column '" + header.names[i] + "' repeats an earlier one; remove or rename one of them");
    }
  }
  if (header[Field::schema]) header.series.try_emplace(whole_row);
}

}  // namespace

std::optional<std::size_t> Header::find(std::string_view name) const {
  const auto found = by_name.find(lower_case(name));
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Header> read_header(Rows& rows) {
  Cells cells;
  for (const char separator : {',', ';', '\t', '|', kBlanks}) {
    if (!rows.split(separator, false, cells) || cells.size() < 2) continue;
    cells.drop_empty_beyond(1);
    if (cells.size() > kMaxColumns) throw Error("it has more than " + std::to_string(kMaxColumns) + " columns");
    Header header{.separator = separator};
    for (std::size_t i = 0; i < cells.size(); ++i) {
      header.by_name.try_emplace(lower_case(header.names.emplace_back(trim(cells[i]))), i);
    }
    for (std::size_t i = 0; i < cells.size(); ++i) header.by_name.try_emplace(normal_name(cells[i]), i);
    find_fields(header);
    if (!header[Field::time_ns]) continue;
    find_counters(header);
    // Otherwise it is a sentence that happens to name the time and a counter.
    if (separator != kBlanks || header[Field::time_ns] == 0U || header.skipped.size() < header.meanings.size())
      return header;
  }
  return std::nullopt;
}

}  // namespace rdmascope::capture::csv

#include "engine/owners/streams.h"

#include <algorithm>

#include "engine/base/text.h"

namespace rdmascope::owners {
namespace {

struct ColumnDef {
  const char* name;
  Unit unit;
  Behaviour behaviour;
  const char* help;
};
using ColumnDefs = std::array<ColumnDef, kColumns>;

// They have no roles, so that no reader takes them for the port's own.
constexpr ColumnDefs kPortColumns{{
    {"all_tx_packets", Unit::packets, Behaviour::wraps, "What the port had sent when its QPs were counted."},
    {"all_rx_packets", Unit::packets, Behaviour::wraps, "What it had received."},
    {"qp_query_time", Unit::seconds, Behaviour::wraps, "Time spent on reading the device's QPs."},
    {"qps", Unit::flows, Behaviour::gauge, "QPs that the kernel lists."},
    {"unlisted_qps", Unit::flows, Behaviour::gauge, "The device's QPs that a failed listing did not reach."},
    {"qp_age", Unit::seconds, Behaviour::gauge, "The age of the oldest reading of a QP or of the port."},
}};
constexpr ColumnDefs kProcessColumns{{
    {"qp_tx_packets", Unit::packets, Behaviour::wraps, "Packets of the sends, writes and reads that it started."},
    {"qp_rx_packets", Unit::packets, Behaviour::wraps, "Packets of those that its peers started."},
    {"possible_wraps", Unit::events, Behaviour::wraps, "Readings between which a PSN could have wrapped unseen."},
    {"qp_changes", Unit::events, Behaviour::wraps, "QPs that were connected, reset or destroyed between readings."},
    {"qps", Unit::flows, Behaviour::gauge, "Its QPs."},
    {"uncounted_qps", Unit::flows, Behaviour::gauge, "Those that lack a PSN for one way or both."},
}};

constexpr std::array<std::pair<const char*, std::string Process::*>, 4> kProcessTexts{
    {{"command", &Process::command}, {"job", &Process::job}, {"pod", &Process::pod}, {"pod_name", &Process::pod_name}}};

Schema with_columns(Schema schema, const std::string& label, Nanos since, const ColumnDefs& columns) {
  schema.scope = Scope::owner;
  schema.label = label;
  schema.name = schema.port_name() + "/" + schema.source + "." + label;
  schema.period_ns = kFramePeriod;
  schema.metadata = {{"since", std::to_string(since)}};
  for (const auto& [name, unit, behaviour, help] : columns) {
    const Scale scale{.divisor = unit == Unit::seconds ? static_cast<std::uint32_t>(kSecond) : 1};
    schema.counters.push_back({.name = name, .unit = unit, .scale = scale, .behaviour = behaviour, .help = help});
  }
  return schema;
}

/// A later version may add columns at the end.
bool has_columns(const Schema& schema, const ColumnDefs& columns) {
  return schema.counters.size() >= kColumns &&
         std::equal(columns.begin(), columns.end(), schema.counters.begin(),
                    [](const ColumnDef& column, const Counter& counter) { return counter.name == column.name; });
}

}  // namespace

Schema port_schema(Schema port, Nanos since) { return with_columns(std::move(port), "owners", since, kPortColumns); }

Schema process_schema(Schema port, Nanos since, const Process& process, std::size_t slot) {
  Schema schema = with_columns(std::move(port), "owner" + std::to_string(slot), since, kProcessColumns);
  if (process.pid != 0) schema.metadata["pid"] = std::to_string(process.pid);
  if (process.started != 0) schema.metadata["started"] = std::to_string(process.started);
  for (const auto& [key, text] : kProcessTexts) {
    if (!(process.*text).empty()) schema.metadata[key] = process.*text;
  }
  return schema;
}

StreamKind kind_of(const Schema& schema) {
  if (schema.scope != Scope::owner || !schema.port || !schema.metadata.contains("since")) return StreamKind::other;
  if (has_columns(schema, kPortColumns)) return StreamKind::port;
  return has_columns(schema, kProcessColumns) ? StreamKind::process : StreamKind::other;
}

Process process_of(const Schema& schema) {
  const auto value_of = [&](const char* key) {
    const auto found = schema.metadata.find(key);
    return found == schema.metadata.end() ? std::string() : found->second;
  };
  Process process{.pid = static_cast<std::uint32_t>(parse_unsigned(value_of("pid")).value_or(0)),
                  .started = parse_unsigned(value_of("started")).value_or(0)};
  for (const auto& [key, text] : kProcessTexts) process.*text = value_of(key);
  return process;
}

Process identity_of(Process process) {
  if (process.pid != 0) process.command.clear();
  process.pod_name.clear();
  return process;
}

}  // namespace rdmascope::owners

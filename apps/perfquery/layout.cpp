#include "apps/perfquery/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/simd/pma_view.h"

namespace rdmascope::perfquery {
namespace {

constexpr std::size_t kValueColumn = 33;

/// The fields that only PortCountersExtended has, and the counters that can stand for each, the best first.
struct CastField {
  std::string_view name;
  std::array<std::string_view, 3> counters;
};
constexpr CastField kCastFields[] = {
    {"PortUnicastXmitPkts", {"unicast_xmit_packets", "port_unicast_xmit_packets", "tx_vport_rdma_unicast_packets"}},
    {"PortUnicastRcvPkts", {"unicast_rcv_packets", "port_unicast_rcv_packets", "rx_vport_rdma_unicast_packets"}},
    {"PortMulticastXmitPkts",
     {"multicast_xmit_packets", "port_multicast_xmit_packets", "tx_vport_rdma_multicast_packets"}},
    {"PortMulticastRcvPkts",
     {"multicast_rcv_packets", "port_multicast_rcv_packets", "rx_vport_rdma_multicast_packets"}},
};

std::size_t field_named(std::string_view name) {
  return std::ranges::find(kPmaFields, name, &PmaField::name) - kPmaFields.begin();
}

std::string line(std::string_view name, const std::string& value) {
  return fmt::format("{:.<{}}{}\n", std::string(name) + ":", kValueColumn, value);
}

std::string line(std::string_view name, std::optional<std::uint64_t> value) {
  return line(name, value ? std::to_string(*value) : "N/A");
}

std::string head(const Schema& schema, bool extended) {
  const std::string node = schema.lid ? fmt::format("Lid {}", *schema.lid) : printable(schema.device);
  std::string notes;
  if (schema.metadata.contains("cap_mask")) {
    const bool both = extended && schema.metadata.contains("cap_mask2");
    notes = " (CapMask: " + schema.metadata.at("cap_mask") +
            (both ? " CapMask2: " + schema.metadata.at("cap_mask2") : "") + ")";
  }
  return fmt::format("# Port {}counters: {} port {}{}{}\n", extended ? "extended " : "", node, *schema.port,
                     printable(notes), schema.simulated ? " (simulated)" : "") +
         line("PortSelect", *schema.port) + line("CounterSelect", "0x0000");
}

std::optional<std::uint64_t> cast_value(const PortReading& reading, const CastField& field) {
  const std::vector<Counter>& counters = reading.schema.counters;
  for (const std::string_view name : field.counters) {
    const std::size_t i = std::ranges::find(counters, name, &Counter::name) - counters.begin();
    if (i < counters.size() && (reading.flags[i] & kMissing) == 0) return reading.totals[i] - reading.origins[i];
  }
  return std::nullopt;
}

bool has_extended_errors(const Schema& schema) {
  const auto counter = std::ranges::find(schema.counters, "symbol_error", &Counter::name);
  return counter != schema.counters.end() && counter->bits == 64;
}

}  // namespace

std::string port_counters(const PortReading& reading) {
  simd::PmaViewer viewer(reading.schema.counters);
  const PmaView& view = viewer.view(reading.totals.data(), reading.origins.data(), reading.flags.data());
  std::string text = head(reading.schema, false);
  for (std::size_t i = 0; i < kPmaFields.size(); ++i) {
    if (kPmaFields[i].name == "LocalLinkIntegrityErrors") text += line("CounterSelect2", "0x00");
    text += line(kPmaFields[i].name,
                 (view.known >> i & 1) != 0 ? std::optional<std::uint64_t>(view.values[i]) : std::nullopt);
  }
  return text;
}

std::string port_counters_extended(const PortReading& reading) {
  simd::PmaViewer viewer(reading.schema.counters);
  viewer.view(reading.totals.data(), reading.origins.data(), reading.flags.data());
  std::string text = head(reading.schema, true);
  const auto add = [&](std::string_view name) { text += line(name, viewer.extended(field_named(name))); };
  for (const char* name : {"PortXmitData", "PortRcvData", "PortXmitPkts", "PortRcvPkts"}) add(name);
  for (const CastField& field : kCastFields) text += line(field.name, cast_value(reading, field));
  if (!has_extended_errors(reading.schema)) return text;

  text += line("CounterSelect2", "0x00000000");
  for (std::size_t i = 0; i < field_named("QP1Dropped"); ++i) add(kPmaFields[i].name);
  for (const char* name : {"VL15Dropped", "PortXmitWait", "QP1Dropped"}) add(name);
  return text;
}

}  // namespace rdmascope::perfquery

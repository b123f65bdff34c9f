#include "apps/serve/node_metrics.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/base/text.h"
#include "engine/model/node_exporter.h"

namespace rdmascope::serve {
namespace {

constexpr Metric kInfo{"node_infiniband_info", MetricType::gauge, "The device's identity; always 1."};
constexpr Metric kState{"node_infiniband_state_id", MetricType::gauge,
                        "The port's logical state: 1 down, 2 initialising, 3 armed, 4 active, 5 active but deferring."};
constexpr Metric kPhysicalState{"node_infiniband_physical_state_id", MetricType::gauge,
                                "The port's physical state, as the kernel numbers it: 2 polling, 3 disabled, 5 up."};
constexpr Metric kRate{"node_infiniband_rate_bytes_per_second", MetricType::gauge, "The link's rate."};
constexpr Metric kLifespan{"node_infiniband_lifespan_seconds", MetricType::gauge,
                           "How long the kernel keeps a copy of hw_counters."};

std::string_view metadata(const Schema& schema, const std::string& key) {
  const auto found = schema.metadata.find(key);
  return found == schema.metadata.end() ? std::string_view() : found->second;
}

/// These names have no label that could tell another node's port, a QP set or a netdev from the RDMA port itself.
bool describes_local_rdma_device(const Schema& schema) {
  // A NIC without RDMA goes by its netdev or its PCI address.
  const bool rdma = std::ranges::find(schema.aliases, schema.device) == schema.aliases.end();
  return rdma && (schema.scope == Scope::port || schema.scope == Scope::device) && schema.source != "ethtool";
}

/// Where two streams have one counter, the kernel's own figure is the one that node_exporter would give.
auto precedence(const StreamSnapshot* stream) {
  const Schema& schema = *stream->schema;
  return std::tuple(schema.source != "sysfs", schema.source != "netlink", schema.period_ns);
}

void add_port_attributes(Exposition& page, const Schema& schema, const Labels& port) {
  for (const auto& [key, metric] : {std::pair{"state", kState}, std::pair{"phys_state", kPhysicalState}}) {
    const std::string_view text = metadata(schema, key);  // As in "4: ACTIVE".
    if (const auto number = parse_unsigned(text.substr(0, text.find(':')))) page.add(metric, port, *number);
  }
  if (schema.rate_bps != 0) page.add(kRate, port, schema.rate_bps / 8);
  if (const auto milliseconds = parse_unsigned(metadata(schema, "lifespan_ms"))) {
    page.add(kLifespan, port, scaled_decimal(*milliseconds, {.divisor = 1000}));
  }
}

}  // namespace

void add_node_metrics(Exposition& page, const Snapshot& snapshot) {
  std::vector<const StreamSnapshot*> streams;
  for (const StreamSnapshot& stream : snapshot.streams) {
    if (describes_local_rdma_device(*stream.schema)) streams.push_back(&stream);
  }
  std::ranges::stable_sort(streams, {}, precedence);

  // A stream that fails keeps its names: another source's total could differ, and rate() would take that for traffic.
  std::set<std::pair<std::string, std::string_view>> claimed;
  for (const StreamSnapshot* stream : streams) {
    const Schema& schema = *stream->schema;
    if (stream->up()) {
      page.add(kInfo,
               {{"board_id", metadata(schema, "board_id")},
                {"device", schema.device},
                {"firmware_version", metadata(schema, "fw_ver")},
                {"hca_type", metadata(schema, "hca_type")}},
               "1");
    }
    if (!schema.port) continue;
    const Labels port{{"device", schema.device}, {"port", std::to_string(*schema.port)}};
    if (stream->up()) add_port_attributes(page, schema, port);

    for (std::size_t i = 0; i < schema.counters.size(); ++i) {
      const Counter& counter = schema.counters[i];
      const NodeMetric* known = std::ranges::find(kNodeMetrics, counter.name, &NodeMetric::counter);
      if (known == std::end(kNodeMetrics) || !claimed.emplace(port.text(), known->metric).second) continue;
      const auto reading = stream->reading(i);
      if (!reading) continue;
      const std::string help =
          "The port's counter " + counter.name + (counter.unit == Unit::bytes ? ", in bytes." : ".");
      page.add({known->metric, MetricType::counter, help}, port, scaled_decimal(*reading, counter.scale));
    }
  }
}

}  // namespace rdmascope::serve

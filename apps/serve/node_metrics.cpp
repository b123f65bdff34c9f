#include "apps/serve/node_metrics.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/base/text.h"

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

/// From the kernel's name to the metric's.
const std::map<std::string_view, std::string_view>& counter_metrics() {
  static const std::map<std::string_view, std::string_view> kNames{
      // counters/
      {"port_rcv_data", "node_infiniband_port_data_received_bytes_total"},
      {"port_xmit_data", "node_infiniband_port_data_transmitted_bytes_total"},
      {"port_rcv_packets", "node_infiniband_port_packets_received_total"},
      {"port_xmit_packets", "node_infiniband_port_packets_transmitted_total"},
      {"unicast_rcv_packets", "node_infiniband_unicast_packets_received_total"},
      {"unicast_xmit_packets", "node_infiniband_unicast_packets_transmitted_total"},
      {"multicast_rcv_packets", "node_infiniband_multicast_packets_received_total"},
      {"multicast_xmit_packets", "node_infiniband_multicast_packets_transmitted_total"},
      {"port_xmit_wait", "node_infiniband_port_transmit_wait_total"},
      {"port_rcv_discards", "node_infiniband_port_discards_received_total"},
      {"port_xmit_discards", "node_infiniband_port_discards_transmitted_total"},
      {"port_rcv_errors", "node_infiniband_port_errors_received_total"},
      {"port_rcv_constraint_errors", "node_infiniband_port_constraint_errors_received_total"},
      {"port_xmit_constraint_errors", "node_infiniband_port_constraint_errors_transmitted_total"},
      {"port_rcv_remote_physical_errors", "node_infiniband_port_receive_remote_physical_errors_total"},
      {"port_rcv_switch_relay_errors", "node_infiniband_port_receive_switch_relay_errors_total"},
      {"excessive_buffer_overrun_errors", "node_infiniband_excessive_buffer_overrun_errors_total"},
      {"link_downed", "node_infiniband_link_downed_total"},
      {"link_error_recovery", "node_infiniband_link_error_recovery_total"},
      {"local_link_integrity_errors", "node_infiniband_local_link_integrity_errors_total"},
      {"symbol_error", "node_infiniband_symbol_error_total"},
      {"VL15_dropped", "node_infiniband_vl15_dropped_total"},
      // counters_ext/
      {"port_rcv_data_64", "node_infiniband_legacy_data_received_bytes_total"},
      {"port_xmit_data_64", "node_infiniband_legacy_data_transmitted_bytes_total"},
      {"port_rcv_packets_64", "node_infiniband_legacy_packets_received_total"},
      {"port_xmit_packets_64", "node_infiniband_legacy_packets_transmitted_total"},
      {"port_unicast_rcv_packets", "node_infiniband_legacy_unicast_packets_received_total"},
      {"port_unicast_xmit_packets", "node_infiniband_legacy_unicast_packets_transmitted_total"},
      {"port_multicast_rcv_packets", "node_infiniband_legacy_multicast_packets_received_total"},
      {"port_multicast_xmit_packets", "node_infiniband_legacy_multicast_packets_transmitted_total"},
      // hw_counters/
      {"np_cnp_sent", "node_infiniband_np_cnp_packets_sent_total"},
      {"np_ecn_marked_roce_packets", "node_infiniband_np_ecn_marked_roce_packets_received_total"},
      {"rp_cnp_handled", "node_infiniband_rp_cnp_packets_handled_total"},
      {"rp_cnp_ignored", "node_infiniband_rp_cnp_ignored_packets_received_total"},
      {"duplicate_request", "node_infiniband_duplicate_requests_packets_total"},
      {"implied_nak_seq_err", "node_infiniband_implied_nak_seq_errors_total"},
      {"local_ack_timeout_err", "node_infiniband_local_ack_timeout_errors_total"},
      {"out_of_buffer", "node_infiniband_out_of_buffer_drops_total"},
      {"out_of_sequence", "node_infiniband_out_of_sequence_packets_received_total"},
      {"packet_seq_err", "node_infiniband_packet_sequence_errors_total"},
      {"req_cqe_error", "node_infiniband_req_cqes_errors_total"},
      {"req_cqe_flush_error", "node_infiniband_req_cqes_flush_errors_total"},
      {"req_remote_access_errors", "node_infiniband_req_remote_access_errors_total"},
      {"req_remote_invalid_request", "node_infiniband_req_remote_invalid_request_errors_total"},
      {"resp_cqe_error", "node_infiniband_resp_cqes_errors_total"},
      {"resp_cqe_flush_error", "node_infiniband_resp_cqes_flush_errors_total"},
      {"resp_local_length_error", "node_infiniband_resp_local_length_errors_total"},
      {"resp_remote_access_errors", "node_infiniband_resp_remote_access_errors_total"},
      {"rnr_nak_retry_err", "node_infiniband_rnr_nak_retry_packets_received_total"},
      {"roce_adp_retrans", "node_infiniband_roce_adp_retransmits_total"},
      {"roce_adp_retrans_to", "node_infiniband_roce_adp_retransmits_timeout_total"},
      {"roce_slow_restart", "node_infiniband_roce_slow_restart_used_total"},
      {"roce_slow_restart_cnps", "node_infiniband_roce_slow_restart_cnps_total"},
      {"roce_slow_restart_trans", "node_infiniband_roce_slow_restart_total"},
      {"rx_atomic_requests", "node_infiniband_rx_atomic_requests_total"},
      {"rx_dct_connect", "node_infiniband_rx_dct_connect_requests_total"},
      {"rx_icrc_encapsulated", "node_infiniband_rx_icrc_encapsulated_errors_total"},
      {"rx_read_requests", "node_infiniband_rx_read_requests_total"},
      {"rx_write_requests", "node_infiniband_rx_write_requests_total"},
  };
  return kNames;
}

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
      const auto known = counter_metrics().find(counter.name);
      if (known == counter_metrics().end() || !claimed.emplace(port.text(), known->second).second) continue;
      const auto reading = stream->reading(i);
      if (!reading) continue;
      const std::string help =
          "The port's counter " + counter.name + (counter.unit == Unit::bytes ? ", in bytes." : ".");
      page.add({known->second, MetricType::counter, help}, port, scaled_decimal(*reading, counter.scale));
    }
  }
}

}  // namespace rdmascope::serve

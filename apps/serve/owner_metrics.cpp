#include "apps/serve/owner_metrics.h"

#include <algorithm>

namespace rdmascope::serve {
namespace {

namespace port_column = owners::port_column;
namespace process_column = owners::process_column;

/// A job's last counts stay until every scraper has seen them.
constexpr Nanos kEndedOwnerLasts = 300 * kSecond;

constexpr Metric kOwnerPackets{"rdmascope_owner_packets_total", MetricType::counter,
                               "Packets of a job's or pod's QPs. A READ counts as tx where it is asked for."};
constexpr Metric kOwnerWraps{"rdmascope_owner_possible_wraps_total", MetricType::counter,
                             "Readings that could have missed a wrap. While it grows, the packets are too low."};
constexpr Metric kOwnerQps{"rdmascope_owner_qps", MetricType::gauge, "A job's or pod's QPs."};
constexpr Metric kOwnedPort{"rdmascope_owners_port_packets_total", MetricType::counter,
                            "The port's packets at the same moments. What owners lack of them is unattributed."};
constexpr Metric kOwnersAge{"rdmascope_owners_age_seconds", MetricType::gauge,
                            "The age of the oldest reading of a QP or of the port."};

}  // namespace

OwnerTotals::Total& OwnerTotals::group_of(Port& port, Process process) const {
  const auto named = std::ranges::count_if(port.groups, [](const auto& group) {
    return group.first != std::pair<std::string, std::string>() && group.first.first != "other";
  });
  const bool needs_room =
      (!process.job.empty() || !process.pod.empty()) && !port.groups.contains({process.job, process.pod});
  if (needs_room && static_cast<std::size_t>(named) >= most_) process = {.job = "other", .pod = "other"};
  // Not "job" and "pod", which Prometheus gives to every series of a target.
  const Labels labels =
      port.own.labels.with("slurm_job", process.job).with("pod_uid", process.pod).with("pod_name", process.pod_name);
  return port.groups.try_emplace({process.job, process.pod}, Total{labels}).first->second;
}

void OwnerTotals::begin_stream(StreamId id, const Schema& schema) {
  const owners::StreamKind kind = owners::kind_of(schema);
  if (kind == owners::StreamKind::other) return;
  Port& port = ports_[schema.port_name()];
  port.own.labels = {{"device", schema.device}, {"port", std::to_string(*schema.port)}};
  Total& total = kind == owners::StreamKind::port ? port.own : group_of(port, owners::process_of(schema));
  total.streams.insert(id);
  streams_[id] = {&port, &total};
}

void OwnerTotals::frames(StreamId id, const FrameBlock& block) {
  const auto found = streams_.find(id);
  if (found == streams_.end() || block.frames == 0) return;
  auto& [port, total, last] = found->second;
  const auto row_at = [&](std::size_t frame) {
    owners::Row row;
    std::copy_n(block.values_of(frame), owners::kColumns, row.values.begin());
    std::copy_n(block.flags_of(frame), owners::kColumns, row.flags.begin());
    return row;
  };
  // A process that appears starts from 0.
  if (!last) last = block.headers[0].seq == 0 && total != &port->own ? owners::Row() : row_at(0);
  const owners::Row row = row_at(block.frames - 1);
  for (std::size_t i = 0; i < owners::kColumns; ++i)
    total->counts[i] += row.values[i] - std::min(last->values[i], row.values[i]);
  for (const std::size_t way : {0, 1}) total->counted.at(way) |= (row.flags[way] & kMissing) == 0;
  last = row;
  total->seen_ns = block.headers[block.frames - 1].time_ns;
  if (total != &port->own) return;
  std::erase_if(port->groups, [now = total->seen_ns](const auto& group) {
    return group.second.streams.empty() && now - group.second.seen_ns > kEndedOwnerLasts;
  });
}

void OwnerTotals::end_stream(StreamId id) {
  if (const auto ended = streams_.extract(id)) ended.mapped().total->streams.erase(id);
}

std::vector<OwnerSnapshot> OwnerTotals::snapshot(const std::set<StreamId>& up) const {
  std::vector<OwnerSnapshot> all;
  for (const auto& [name, port] : ports_) {
    const auto own = std::ranges::find_if(port.own.streams, [&](StreamId id) { return up.contains(id); });
    if (own == port.own.streams.end() || !streams_.at(*own).last) continue;
    owners::Row row = *streams_.at(*own).last;
    for (const std::size_t way : {0, 1}) row.values.at(way) = port.own.counts.at(way);
    all.push_back({owners::StreamKind::port, port.own.labels, row});
    for (const auto& [key, group] : port.groups) {
      row = {group.counts};
      row.values[process_column::qps] = 0;
      for (const StreamId id : group.streams) {
        row.values[process_column::qps] += streams_.at(id).last.value_or(owners::Row()).values[process_column::qps];
      }
      for (const std::size_t way : {0, 1}) row.flags.at(way) = group.counted.at(way) ? 0 : kMissing;
      all.push_back({owners::StreamKind::process, group.labels, row});
    }
  }
  return all;
}

void add_owner_metrics(Exposition& page, const std::vector<OwnerSnapshot>& snapshots) {
  for (const auto& [kind, labels, row] : snapshots) {
    const bool of_port = kind == owners::StreamKind::port;
    for (const std::size_t way : {0, 1}) {
      if ((row.flags.at(way) & kMissing) != 0) continue;
      page.add(of_port ? kOwnedPort : kOwnerPackets, labels.with("direction", way == 0 ? "tx" : "rx"),
               row.values.at(way));
    }
    if (!of_port) {
      page.add(kOwnerWraps, labels, row.values[process_column::possible_wraps]);
      page.add(kOwnerQps, labels, row.values[process_column::qps]);
    } else if ((row.flags[port_column::age] & kMissing) == 0) {
      page.add(kOwnersAge, labels, to_seconds(static_cast<Nanos>(row.values[port_column::age])));
    }
  }
}

}  // namespace rdmascope::serve

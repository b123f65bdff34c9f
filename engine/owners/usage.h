#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/nanos.h"
#include "engine/model/queues.h"

namespace rdmascope::owners {

/// What per-QP counter sets counted, by role.
using Errors = std::map<std::string, std::uint64_t>;

/// What a process, a job or a pod did. A count that no QP of it can give is empty.
struct Share {
  Process process;  ///< Of a job or pod: the one with the most packets.
  std::size_t processes = 1;
  std::uint64_t qps = 0;
  std::optional<std::uint64_t> tx_packets;
  std::optional<std::uint64_t> rx_packets;
  // Each of these makes the counts lower bounds.
  std::uint64_t possible_wraps = 0;
  std::uint64_t qp_changes = 0;
  std::uint64_t uncounted_qps = 0;
  std::optional<Errors> errors;  ///< Empty if it has no counter set.

  [[nodiscard]] std::uint64_t packets() const { return tx_packets.value_or(0) + rx_packets.value_or(0); }
  [[nodiscard]] bool lower_bound() const { return possible_wraps + qp_changes + uncounted_qps != 0; }
  void add(const Share& other);
};

/// Who used one port between two times.
struct Usage {
  std::string device;
  std::uint32_t port = 0;
  bool simulated = false;
  Nanos from_ns = 0;
  Nanos to_ns = 0;
  Nanos stale_ns = 0;  ///< At either end, a QP or the port had been read up to this long before.
  Nanos query_ns = 0;  ///< What reading the device's QPs took.
  std::uint64_t qps = 0;
  std::uint64_t unlisted_qps = 0;
  std::optional<std::uint64_t> tx_packets;  ///< The port's own.
  std::optional<std::uint64_t> rx_packets;
  std::vector<Share> shares;           ///< The most packets first.
  std::optional<Errors> other_errors;  ///< Of sets that are no one process's.

  [[nodiscard]] Nanos length() const { return to_ns - from_ns; }
  [[nodiscard]] std::uint64_t attributed() const;
  /// The port's packets that no PSN accounts for, both ways together. Empty if the port's are unknown.
  [[nodiscard]] std::optional<std::uint64_t> unattributed() const;
  /// `packets` as a part of the port's. Empty if those are unknown or none.
  [[nodiscard]] std::optional<double> part(std::uint64_t packets) const;
  /// Whether one way has more PSNs than the port had packets, and the other fewer, as RDMA READs make it.
  [[nodiscard]] bool shows_reads() const;
};

void add_errors(std::optional<Errors>& sum, const std::optional<Errors>& more);
void sort_by_packets(std::vector<Share>& shares);

enum class Grouping : std::uint8_t {
  job,
  pod,
  any,  ///< By job, else by pod, else by process.
};
/// Added up, the most packets first. Those that are in no such group are left out.
[[nodiscard]] std::vector<Share> grouped(std::span<const Share> shares, Grouping by);

}  // namespace rdmascope::owners

#include "engine/owners/usage.h"

#include <algorithm>
#include <set>

#include "engine/owners/streams.h"

namespace rdmascope::owners {
namespace {

void add_known(std::optional<std::uint64_t>& sum, std::optional<std::uint64_t> more) {
  if (more) sum = sum.value_or(0) + *more;
}

std::optional<Process> group_of(const Process& process, Grouping by) {
  if (by != Grouping::pod && !process.job.empty()) return Process{.job = process.job};
  if (by != Grouping::job && !process.pod.empty()) return Process{.pod = process.pod};
  return by == Grouping::any ? std::optional(identity_of(process)) : std::nullopt;
}

}  // namespace

void add_errors(std::optional<Errors>& sum, const std::optional<Errors>& more) {
  if (!more) return;
  if (!sum) sum.emplace();
  for (const auto& [role, count] : *more) (*sum)[role] += count;
}

void Share::add(const Share& other) {
  qps += other.qps;
  add_known(tx_packets, other.tx_packets);
  add_known(rx_packets, other.rx_packets);
  possible_wraps += other.possible_wraps;
  qp_changes += other.qp_changes;
  uncounted_qps += other.uncounted_qps;
  add_errors(errors, other.errors);
}

std::uint64_t Usage::attributed() const {
  std::uint64_t sum = 0;
  for (const Share& share : shares) sum += share.packets();
  return sum;
}

std::optional<std::uint64_t> Usage::unattributed() const {
  if (!tx_packets || !rx_packets) return std::nullopt;
  // QPs are read at other moments than the port, so their sum can be the larger.
  return *tx_packets + *rx_packets - std::min(attributed(), *tx_packets + *rx_packets);
}

std::optional<double> Usage::part(std::uint64_t packets) const {
  const std::uint64_t all = unattributed() ? attributed() + *unattributed() : 0;
  return all == 0 ? std::nullopt : std::optional(static_cast<double>(packets) / static_cast<double>(all));
}

bool Usage::shows_reads() const {
  if (!tx_packets || !rx_packets) return false;
  Share all;
  for (const Share& share : shares) all.add(share);
  const std::uint64_t sent = all.tx_packets.value_or(0);
  const std::uint64_t received = all.rx_packets.value_or(0);
  const std::uint64_t margin = 64 + all.packets() / 10;
  return (sent > *tx_packets + margin && received + margin < *rx_packets) ||
         (received > *rx_packets + margin && sent + margin < *tx_packets);
}

void sort_by_packets(std::vector<Share>& shares) { std::ranges::stable_sort(shares, std::greater(), &Share::packets); }

std::vector<Share> grouped(std::span<const Share> shares, Grouping by) {
  struct Group {
    Share sum;
    std::uint64_t most = 0;
    std::set<Process> members;
  };
  std::map<Process, Group> groups;
  for (const Share& share : shares) {
    const std::optional<Process> key = group_of(share.process, by);
    if (!key) continue;
    Group& group = groups[*key];
    if (group.members.empty() || share.packets() > group.most) group.sum.process = share.process;
    group.most = std::max(group.most, share.packets());
    group.members.insert(identity_of(share.process));
    group.sum.add(share);
    group.sum.processes = group.members.size();
  }
  std::vector<Share> sums;
  for (auto& [key, group] : groups) sums.push_back(std::move(group.sum));
  sort_by_packets(sums);
  return sums;
}

}  // namespace rdmascope::owners

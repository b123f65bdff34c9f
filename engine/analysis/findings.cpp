#include "engine/analysis/findings.h"

#include <algorithm>
#include <tuple>

namespace rdmascope::analysis {

Ties::Ties(const Report& report) : episodes_(report.episodes) {
  for (const Link& link : report.links) {
    peers_[link.receiver] = link.senders;
    for (const std::size_t sender : link.senders) peers_[sender] = {link.receiver};
  }
}

std::span<const std::size_t> Ties::peers(std::size_t episode) const {
  const auto found = peers_.find(episode);
  return found == peers_.end() ? std::span<const std::size_t>() : found->second;
}

bool Ties::follows(std::size_t episode) const {
  // A sender that ignores CNPs has a fault of its own.
  return episodes_[episode].direction == Direction::tx && episodes_[episode].cause != Cause::cc_ignored &&
         !peers(episode).empty();
}

Nanos Ties::harm(std::size_t episode) const {
  Nanos sum = episodes_[episode].gravity();
  if (episodes_[episode].direction == Direction::tx) return sum;
  for (const std::size_t sender : peers(episode)) sum += episodes_[sender].gravity();
  return sum;
}

std::vector<Finding> findings_of(const Report& report) {
  const Ties ties(report);
  std::map<std::tuple<PortId, std::string_view, bool>, Finding> by_cause;
  for (std::size_t i = 0; i < report.episodes.size(); ++i) {
    const Episode& episode = report.episodes[i];
    Finding& finding = by_cause[{episode.port_id, episode.headline, ties.follows(i)}];
    if (finding.episodes.empty() || ties.harm(i) > ties.harm(finding.worst)) finding.worst = i;
    finding.episodes.push_back(i);
    finding.length += episode.length();
    finding.harm += ties.harm(i);
    finding.follows = ties.follows(i);
  }
  std::vector<Finding> all;
  all.reserve(by_cause.size());
  for (auto& [key, finding] : by_cause) all.push_back(std::move(finding));
  std::ranges::stable_sort(all, std::greater{}, [](const Finding& one) { return std::pair(!one.follows, one.harm); });
  return all;
}

}  // namespace rdmascope::analysis

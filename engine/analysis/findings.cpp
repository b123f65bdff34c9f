#include "engine/analysis/findings.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "engine/analysis/conditions.h"
#include "engine/analysis/peers.h"
#include "engine/analysis/siblings.h"
#include "engine/analysis/stragglers.h"
#include "engine/analysis/symptoms.h"
#include "engine/steps/median.h"

namespace rdmascope::analysis {
namespace {

/// How near a kind of finding is to the root of the trouble. A bad link causes loss, a slow host causes marks.
enum class Depth : std::uint8_t { everywhere, sufferer, fabric, receiver, straggler, host, link };

/// By Cause.
constexpr std::array<Depth, kCauseNames.size()> kDepths{
    Depth::receiver,   Depth::fabric,    Depth::sufferer,  Depth::host,     Depth::host,
    Depth::sufferer,   Depth::host,      Depth::host,      Depth::sufferer, Depth::fabric,
    Depth::everywhere, Depth::straggler, Depth::straggler, Depth::link,     Depth::link,
    Depth::link,       Depth::link,      Depth::link,      Depth::link,     Depth::host};

Depth depth_of(Cause kind) { return kDepths[static_cast<std::size_t>(kind)]; }

/// In background congestion, this share of all marks on nearly idle links shows a link that is much too slow.
constexpr double kIdleMarks = 0.1;
/// An outlier's link had this share of its packets marked, in its worst few milliseconds.
constexpr double kOutlierMarks = 0.25;

template <class T>
void add_once(std::vector<T>& items, const T& item) {
  if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

/// The findings so far, and what the steps that make them share.
struct Draft {
  Report& report;
  Peers peers;
  std::vector<Finding> findings;

  [[nodiscard]] const Episode& episode(std::size_t index) const { return report.episodes[index]; }
  [[nodiscard]] const PortSummary& port(const Finding& finding) const { return report.ports[finding.ports.front()]; }

  /// Makes one finding of those that have the same key. The one that ranks first leads. An empty key joins nothing.
  void join(auto key_of) {
    rank(findings);
    std::map<typename decltype(key_of(findings[0]))::value_type, std::size_t> leaders;
    std::vector<Finding> joined;
    for (Finding& finding : findings) {
      const auto key = key_of(finding);
      const std::size_t at = key ? leaders.try_emplace(*key, joined.size()).first->second : joined.size();
      at == joined.size() ? joined.push_back(std::move(finding)) : absorb(joined[at], finding);
    }
    findings = std::move(joined);
  }

  static void absorb(Finding& leader, const Finding& other) {
    for (const PortId id : other.ports) add_once(leader.ports, id);
    for (const PortId id : other.held_back) add_once(leader.held_back, id);
    leader.episodes.insert(leader.episodes.end(), other.episodes.begin(), other.episodes.end());
  }

  /// Takes out the findings that satisfy `predicate`, and returns them with the most important first.
  std::vector<Finding> extract(auto predicate) {
    rank(findings);
    const auto rest = std::ranges::stable_partition(findings, [&](const Finding& one) { return !predicate(one); });
    std::vector<Finding> taken(rest.begin(), rest.end());
    findings.erase(rest.begin(), rest.end());
    return taken;
  }
};

/// Few marks or CNPs while the traffic goes on at its rate are congestion control at work, and do no harm.
bool is_light(const Episode& episode, const Parameters& parameters) {
  const bool sender = episode.cause == Cause::sender_throttled;
  if (episode.weak && episode.cause != Cause::fabric_congestion) return true;
  if ((!sender && !is_marked(episode)) || !episode.throughput.during_bps) return false;
  const double packets = *episode.throughput.during_bps / 8 / kPacketBytes * to_seconds(episode.length());
  const double events = std::max({episode.total(Signal::ecn_marked_rx), episode.total(Signal::cnp_sent),
                                  sender ? episode.total(Signal::cnp_handled) : 0});
  const bool slowed = sender ? episode.throughput.dip.value_or(0) >= 0.25
                             : episode.cause == Cause::fabric_congestion && episode.load.state != LinkLoad::State::full;
  return events < parameters.light_marks * packets && !slowed;
}

/// A finding for each port and cause. A sender that a receiver held back belongs to that receiver's.
void gather_episodes(Draft& draft) {
  const Report& report = draft.report;
  std::map<std::size_t, std::size_t> receiver_of;
  for (const Link& link : report.links) {
    for (const std::size_t sender : link.senders) receiver_of[sender] = link.receiver;
  }
  std::map<std::pair<PortId, Cause>, Finding> by_cause;
  std::map<std::pair<PortId, Cause>, Nanos> harmful_ns;
  for (std::size_t i = 0; i < report.episodes.size(); ++i) {
    // A sender that ignores CNPs has a fault of its own.
    const bool follows = receiver_of.contains(i) && draft.episode(i).cause != Cause::cc_ignored;
    const Episode& episode = draft.episode(follows ? receiver_of.at(i) : i);
    const std::pair key(episode.port_id, episode.cause);
    Finding& finding = by_cause.try_emplace(key, Finding{.kind = key.second, .ports = {key.first}}).first->second;
    // Its own marks may be few, and yet its senders paused.
    const bool counts = !follows || draft.episode(i).cause == Cause::pfc_victim;
    harmful_ns[key] += counts && !is_light(draft.episode(i), report.parameters) ? draft.episode(i).observed_ns() : 0;
    if (follows) {
      add_once(finding.held_back, draft.episode(i).port_id);
      continue;
    }
    finding.episodes.push_back(i);
    finding.share += to_seconds(episode.observed_ns());
  }
  for (auto& [key, finding] : by_cause) {
    const PortInfo& port = report.ports[key.first].info;
    const double seconds = to_seconds(std::max<Nanos>(port.span_ns() - port.unobserved_ns, 1));
    const double harmful = to_seconds(harmful_ns[key]);
    // Most of it must be harmful, or a few unlucky samples would decide.
    const bool warns = harmful >= report.parameters.warning_share * seconds && harmful >= finding.share / 4;
    finding.severity = warns ? Severity::warning : Severity::info;
    finding.share = std::min(1.0, finding.share / seconds);
    draft.findings.push_back(std::move(finding));
  }
}

/// Pauses that came while its link was overfilled do not show a slow host.
bool pauses_in_incasts(const Draft& draft, const Finding& condition, const Finding* incasts) {
  if (condition.kind != Cause::slow_receiver || incasts == nullptr || condition.counts.empty()) return false;
  const Count& paused = condition.counts.front();
  double within = 0;
  for (const std::size_t i : incasts->episodes) {
    const Episode& episode = draft.episode(i);
    const Count* count = episode.find(paused.signal);
    if (count == nullptr) continue;
    const bool timed = definition(paused.signal).unit == Unit::seconds;
    within += !count->coarse ? count->total : timed ? std::min(count->total, to_seconds(episode.length()) / 10) : 0;
  }
  return within >= paused.total / 2 && condition.counts.back().signal != Signal::pause_storm_error;
}

void add_conditions(Draft& draft) {
  std::map<std::pair<PortId, Cause>, std::size_t> known;
  std::map<PortId, std::vector<Cause>> held_back_by;
  for (std::size_t i = 0; i < draft.findings.size(); ++i) {
    known[{draft.findings[i].ports[0], draft.findings[i].kind}] = i;
    for (const PortId id : draft.findings[i].held_back) held_back_by[id].push_back(draft.findings[i].kind);
  }
  const auto find = [&](PortId id, Cause kind) {
    return known.contains({id, kind}) ? &draft.findings[known.at({id, kind})] : nullptr;
  };
  for (const PortSummary& port : draft.report.ports) {
    const PortId id = port.info.id;
    for (Finding& condition : conditions_of(port.info, port.totals, draft.report.parameters)) {
      const bool only_suffers = std::ranges::all_of(condition.counts, [](const Count& count) {
        return watch_of(count.signal) != nullptr && watch_of(count.signal)->direction == Direction::tx;
      });
      const std::vector<Cause>& culprits = held_back_by[id];
      if (Finding* same = find(id, condition.kind)) {
        condition.severity = std::max(condition.severity, same->severity);
        condition.episodes = std::move(same->episodes);
        condition.held_back = std::move(same->held_back);
        *same = std::move(condition);
      } else if (condition.kind == Cause::pfc_victim ? culprits.empty() && find(id, Cause::unknown) == nullptr
                 : only_suffers && std::ranges::count(culprits, condition.kind) != 0
                     ? false
                     : !pauses_in_incasts(draft, condition, find(id, Cause::incast))) {
        draft.findings.push_back(std::move(condition));
      }
    }
  }
}

/// Where all hosts are congested, a port whose worst moment is far worse than its peers' has an incast on top.
std::vector<Finding> find_outliers(Draft& draft, const std::vector<PortId>& marked) {
  Report& report = draft.report;
  std::vector<double> worst;
  for (const PortId id : marked) worst.push_back(report.ports[id].most_marks.amount);
  std::ranges::sort(worst);
  std::vector<Finding> outliers;
  for (const PortId id : marked) {
    const Interval& most = report.ports[id].most_marks;
    const double packets =
        threshold::line_bps(report.ports[id].info) / 8 / kPacketBytes * to_seconds(2 * report.parameters.merge_gap);
    if (most.amount <
        std::max(report.parameters.outlier_factor * worst[(worst.size() - 1) / 2], kOutlierMarks * packets))
      continue;
    for (std::size_t i = 0; i < report.episodes.size(); ++i) {
      Episode& episode = report.episodes[i];
      const bool holds_it = episode.start_ns < most.end_ns && episode.end_ns > most.start_ns;
      if (episode.port_id != id || !is_marked(episode) || !holds_it) continue;
      if (!episode.candidates.empty()) episode.cause = Cause::incast;
      episode.peers = PeerEvidence::outlier;
      outliers.push_back({episode.cause, Severity::warning, {id}, episode.candidates, PeerEvidence::outlier, {i}});
      outliers.back().share = most.amount / packets;
      break;
    }
  }
  return outliers;
}

/// Congestion that is alike everywhere is one finding, apart from what stands out of it.
void fold_background(Draft& draft) {
  if (!draft.peers.background) return;
  Finding background{.kind = Cause::background};
  for (const Finding& finding :
       draft.extract([](const Finding& one) { return depth_of(one.kind) <= Depth::receiver; })) {
    Draft::absorb(background, finding);
    background.share = std::max(background.share, finding.share);
    if (finding.kind == Cause::pfc_victim && finding.share >= draft.report.parameters.critical_share)
      background.severity = Severity::warning;
  }
  std::map<PortId, double> idle_marks;
  double marks = 0;
  double idle = 0;
  for (const std::size_t i : background.episodes) {
    const Episode& episode = draft.episode(i);
    if (!is_marked(episode)) continue;
    marks += std::max(episode.total(Signal::ecn_marked_rx), episode.total(Signal::cnp_sent));
    // In longer samples, short incasts on an idle link look the same.
    const bool telling = episode.load.resolution_ns <= 2 * draft.report.parameters.merge_gap;
    idle += telling ? episode.load.idle_marks : 0;
    idle_marks[episode.port_id] += telling ? episode.load.idle_marks : 0;
  }
  std::vector<PortId> marked;
  for (const auto& [id, count] : idle_marks) marked.push_back(id);
  if (marked.empty()) return;
  std::ranges::move(find_outliers(draft, marked), std::back_inserter(draft.findings));

  if (idle >= kIdleMarks * marks) {
    Finding fabric{.kind = Cause::fabric_congestion, .severity = Severity::warning, .share = idle / marks};
    std::ranges::copy_if(marked, std::back_inserter(fabric.ports), [&](PortId id) { return idle_marks[id] > 0; });
    std::ranges::stable_sort(fabric.ports, std::greater{}, [&](PortId id) { return idle_marks[id]; });
    fabric.peers = PeerEvidence::idle_receivers;
    std::ranges::copy_if(background.episodes, std::back_inserter(fabric.episodes),
                         [&](std::size_t i) { return draft.episode(i).cause == Cause::fabric_congestion; });
    draft.findings.push_back(std::move(fabric));
  }
  draft.findings.push_back(std::move(background));
}

/// Where PFC acts before ECN, an incast's receiver shows nothing but a full link, or a few marks, while its senders
/// are paused.
void find_unmarked_incast(Draft& draft) {
  const Report& report = draft.report;
  std::set<PortId> victims;
  std::vector<Span> paused;
  for (const Finding& finding : draft.findings) {
    if (finding.kind == Cause::slow_receiver) return;  // That is where the pauses come from.
    if (finding.kind != Cause::pfc_victim) continue;
    victims.insert(finding.ports[0]);
    for (const std::size_t i : finding.episodes) paused.push_back({draft.episode(i).start_ns, draft.episode(i).end_ns});
  }
  std::vector<std::tuple<bool, double, PortId>> suspects;  // Whether it was marked, and how well its times fit.
  for (const PortSummary& port : report.ports) {
    const bool marked = port.totals[Signal::ecn_marked_rx].amount >= report.parameters.min_errors;
    double full = 0;
    double while_paused = 0;
    for (const Span& span : port.full) {
      Nanos longest = 0;
      for (const Span& pause : paused) longest = std::max(longest, span.overlap(pause));
      full += to_seconds(span.length());
      while_paused += to_seconds(longest);
    }
    if (marked || while_paused > full / 2)
      suspects.emplace_back(marked, full > 0 ? while_paused / full : 0, port.info.id);
  }
  std::ranges::sort(suspects, std::greater{});
  if (!suspects.empty() && std::get<bool>(suspects[0]))
    std::erase_if(suspects, [](auto& one) { return !std::get<bool>(one); });
  if (suspects.empty() ||
      static_cast<double>(victims.size()) < report.parameters.incast_senders * static_cast<double>(suspects.size()))
    return;

  Finding incast{Cause::incast, Severity::info, {}, {Cause::incast, Cause::pfc_victim}, PeerEvidence::paused_senders};
  for (const auto& suspect : suspects) incast.ports.push_back(std::get<PortId>(suspect));
  for (const Finding& victim : draft.extract([](const Finding& one) { return one.kind == Cause::pfc_victim; })) {
    incast.held_back.push_back(victim.ports[0]);
    incast.severity = std::max(incast.severity, victim.severity);
    incast.share = std::max(incast.share, victim.share);
  }
  draft.findings.push_back(std::move(incast));
}

/// Receivers that are marked together share a link in the fabric.
void join_shared_links(Draft& draft) {
  std::map<PortId, PortId> leader;
  const auto root = [&](PortId id) {
    while (leader.contains(id)) id = leader.at(id);
    return id;
  };
  for (const std::vector<std::size_t>& episodes : draft.peers.shared_links) {
    for (const std::size_t i : episodes) {
      const PortId first = root(draft.episode(episodes[0]).port_id);
      if (const PortId own = root(draft.episode(i).port_id); own != first) leader[own] = first;
    }
  }
  draft.join([&](const Finding& one) {
    return one.kind == Cause::fabric_congestion ? std::optional(root(one.ports[0])) : std::nullopt;
  });
}

/// A fault of one link is one finding, however many functions see it.
void join_functions(Draft& draft) {
  draft.join([&](const Finding& one) {
    const PortInfo& port = draft.port(one).info;
    const bool of_link =
        depth_of(one.kind) == Depth::link || one.kind == Cause::slow_receiver || one.kind == Cause::incast;
    return of_link && !port.link.empty() ? std::optional(std::tuple(one.kind, port.host, port.link)) : std::nullopt;
  });
}

/// Senders whose receivers are unknown are one finding for each kind.
void join_sufferers(Draft& draft) {
  draft.join([](const Finding& one) {
    return depth_of(one.kind) == Depth::sufferer ? std::optional(one.kind) : std::nullopt;
  });
}

/// Errors or pauses that most hosts have alike single out none of them. A port that has far more keeps its own finding.
void join_alike(Draft& draft) {
  for (const Cause kind : {Cause::link_errors, Cause::loss, Cause::receiver_not_ready, Cause::slow_receiver}) {
    const auto counted = [&](const Finding& one) { return one.kind == kind && !one.counts.empty(); };
    std::vector<PortId> ports;
    std::vector<double> shares;
    for (const Finding& finding : draft.findings) {
      if (!counted(finding)) continue;
      ports.push_back(finding.ports.front());
      shares.push_back(finding.share);
    }
    if (!is_widespread(ports, draft.report)) continue;
    const double most = draft.report.parameters.outlier_factor * steps::median(shares);
    draft.join(
        [&](const Finding& one) { return counted(one) && one.share <= most ? std::optional(kind) : std::nullopt; });
  }
}

/// Puts each finding's worst episode first. The finding is as certain as that one is.
void order_episodes(Draft& draft) {
  for (Finding& finding : draft.findings) {
    std::ranges::stable_sort(finding.episodes, std::greater{}, [&](std::size_t i) {
      const Episode& episode = draft.episode(i);
      const bool marks_first = finding.kind == Cause::background && is_marked(episode);
      return std::tuple(marks_first, episode.port_id == finding.ports[0], episode.candidates.empty(), episode.weight());
    });
    if (finding.episodes.empty() || finding.kind == Cause::background || !finding.counts.empty()) continue;
    finding.candidates = draft.episode(finding.episodes[0]).candidates;
  }
}

void add_odd_siblings(Draft& draft) {
  std::ranges::move(compare_siblings(draft.report), std::back_inserter(draft.findings));
}

/// In order. A new kind of finding is a step here, or a row among the conditions.
constexpr std::array kSteps{gather_episodes, add_conditions,    fold_background, find_unmarked_incast,
                            order_episodes,  join_shared_links, join_functions,  join_sufferers,
                            join_alike,      add_odd_siblings,  order_episodes};

}  // namespace

void rank(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& one) {
    return std::tuple(one.severity, depth_of(one.kind), one.kind != Cause::unknown, one.candidates.empty(), one.share);
  });
}

void draw_findings(Report& report) {
  Draft draft{report, compare_peers(report)};
  for (const auto step : kSteps) step(draft);
  rank(draft.findings);
  add_stragglers(report, draft.findings);
  rank(draft.findings);
  report.findings = std::move(draft.findings);

  for (const PortSummary& port : report.ports) {
    if (port.episodes > 0) report.ranking.push_back(port.info.id);
  }
  std::ranges::stable_sort(report.ranking, std::greater{}, [&](PortId id) {
    return std::pair(report.ports[id].time_lost_ns.value_or(0), report.ports[id].congested_ns);
  });
}

}  // namespace rdmascope::analysis

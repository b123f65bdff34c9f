#include <fmt/core.h>

#include <algorithm>

#include "apps/explain/explain.h"
#include "apps/explain/owner_text.h"
#include "engine/analysis/symptoms.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;

struct CauseWords {
  std::string_view headline;
  std::string_view advice;
};

/// By Cause.
constexpr std::array<CauseWords, kCauseNames.size()> kCauseWords{{
    {"senders overfilled this port's link",
     "Find who sent to this host at that moment. Stagger the senders or lower the fan-in; more fabric will not help."},
    {"a link inside the fabric was full",
     "Look at the switches' queue and ECN counters along the path, for flows hashed onto one uplink or a link that is "
     "slow or down."},
    {"congestion control cut the send rate",
     "The congestion is downstream. Analyze the receivers' captures together with this one to find it."},
    {"this port was told to slow down and did not",
     "Check that DCQCN's reaction point is on for this traffic's priority. Without it the fabric falls back on pauses "
     "or drops."},
    {"this host took data too slowly and paused the switch",
     "Look inside this host: PCIe width and speed, NUMA placement, memory bandwidth, the IOMMU."},
    {"the switch paused this port for congestion elsewhere",
     "Follow the pauses downstream to the port that sends them, and check that ECN marks before PFC pauses."},
    {"the application had no receive buffer ready",
     "This is the application, not the fabric: post receives sooner, or deepen the receiver's receive queue."},
    {"packets were lost and sent again",
     "Check the drop and error counters of the switches and cables on the path, and that PFC covers this priority at "
     "every hop."},
    {"this port waited for credits from the switch",
     "Follow PortXmitWait from switch to switch; the bottleneck is the last port at which it grows."},
    {"these counters cannot say why", "Record the peers' ports too."},
    {"congestion is alike on all hosts, and none of them causes it",
     "Nothing on one host will fix this. If the job is slower than it should be, look at its traffic pattern, the "
     "fabric's oversubscription and the ECN thresholds."},
    {"this host starts its steps late, and the others wait for it",
     "Look at what this host does between steps, not at the network: GPU clocks and throttling, the data loader, other "
     "processes on its CPUs."},
    {"this port sends more slowly than its peers, and the others wait for it",
     "Look inside this host: PCIe width and speed, GPUDirect and NUMA placement, a rate limit on the port."},
    {"the link damages packets",
     "Clean or reseat the cable and the transceivers at both ends, and replace them if the errors go on."},
    {"the link went down and came back",
     "Look for these times in the kernel's and the switch's logs, and check the cable and the transceivers."},
    {"the link is down",
     "Check the cable and the switch's port. If this port is not in use, leave it out with --exclude."},
    {"the link is slower than its siblings",
     "Reseat the cable, and check its type and the speed of the switch's port. If this port serves another network, "
     "leave it out with --exclude."},
    {"the PCIe link is narrower or slower than the card's",
     "Reseat the card and its riser, and look for PCIe errors in the kernel's log."},
    {"the NIC is too hot", "Check the fans and the airflow. If only this port is hot, replace its module."},
    {"this port is set up unlike its siblings",
     "Give it the same settings as the others. If it serves another network, leave it out with --exclude."},
}};

/// A send rate that fell by less than this has not fallen.
constexpr double kSmallestDip = 0.1;

std::string count_in_words(const Count& count, Nanos length) {
  std::string words = amount_in_words(count.signal, count.total);
  if (count.coarse) return words + " in the " + format_duration(count.resolution_ns) + " samples around it";
  if (definition(count.signal).unit == Unit::seconds) {
    return fmt::format("{} ({} of the time)", words, percent(std::min(1.0, count.total / to_seconds(length))));
  }
  // The rate of a few events in one short sample says more about the sample than about them.
  const bool telling = count.peak_per_second && *count.peak_per_second * to_seconds(count.resolution_ns) >= 4;
  return telling ? fmt::format("{} (peak {})", words, format_si(*count.peak_per_second, "/s")) : words;
}

std::vector<std::string> counts_in_words(const Episode& episode, const PortInfo& port) {
  std::vector<std::string> main;
  std::vector<std::string> beside;
  for (const Count& count : episode.counts) {
    const Watch* watch = watch_of(count.signal);
    const std::string words =
        count_in_words(count, episode.length()) + (port.owns(count.signal) ? "" : " on the whole link");
    if (watch != nullptr && watch->symptom == episode.symptom) {
      main.push_back(words);
    } else if (definition(count.signal).is_error() || (watch != nullptr && watch->direction == episode.direction)) {
      beside.push_back(words);
    }
  }
  return {main.empty() ? "" : listed(main) + ".", beside.empty() ? "" : "Along with that: " + listed(beside) + "."};
}

std::string load_in_words(const Episode& episode, const PortInfo& port) {
  const LinkLoad& load = episode.load;
  if (load.state == LinkLoad::State::unmeasured) {
    return "A queue on the way here was full, but without rx_bytes it could be this port's own link or one inside the "
           "fabric.";
  }
  const std::string received =
      fmt::format("Meanwhile the {} received {}", load.whole_link ? "whole link" : "port", format_bps(load.bps));
  if (port.rate_bps == 0 && load.state == LinkLoad::State::below) {
    return fmt::format("{}, though it has carried {}: the full queue was not its own link's.", received,
                       format_bps(load.line_bps));
  }
  if (port.rate_bps == 0) return received + ". That is incast if it is near the line rate, which is unknown.";
  const std::string share =
      fmt::format("{}, {} of its {} line rate", received, percent(load.bps / load.line_bps), format_bps(load.line_bps));
  if (episode.peers != PeerEvidence::nothing && episode.peers != PeerEvidence::outlier &&
      load.state == LinkLoad::State::full)
    return share + ".";
  if (episode.near_threshold)
    return share + ". That is close to the threshold for a full link, so the cause is uncertain.";
  if (load.state == LinkLoad::State::full && episode.cause == Cause::unknown)
    return share + ", but with so few marks the queue may have been anywhere on the way.";
  if (load.state == LinkLoad::State::peaking) {
    return fmt::format(
        "{}, in samples of {}. That is more than it usually received, so its link was probably full for a part of "
        "them.",
        share, format_duration(load.resolution_ns));
  }
  if (load.state == LinkLoad::State::full) return share + ": its own link was the bottleneck.";
  if (episode.cause == Cause::fabric_congestion && episode.candidates.empty())
    return share + ": the full queue was not its own link's.";
  if (load.state == LinkLoad::State::below) return share + ", for many samples in a row.";
  return fmt::format("{}, but that is a mean over samples of {}, and the link may have been full for a part of them.",
                     share, format_duration(load.resolution_ns));
}

std::string reason_in_words(const Episode& episode, const PortInfo& port) {
  const bool unknown = episode.cause == Cause::unknown;
  const std::optional<double> during = episode.throughput.during_bps;
  switch (episode.symptom) {
    case Symptom::marked:
      return load_in_words(episode, port);
    case Symptom::throttled:
      return !unknown ? ""
             : during ? "Yet the send rate did not fall."
                      : "It cannot be seen whether the send rate fell.";
    case Symptom::ignored:
      return during && episode.throughput.dip.value_or(0) < kSmallestDip
                 ? "The port went on sending at " + format_bps(*during) + "."
                 : "";
    case Symptom::paused:
      return unknown ? "It cannot be told whether its own traffic met the congestion or it was a bystander."
                     : "No run of CNPs came with them, so nothing shows that its own traffic was to blame.";
    case Symptom::dip:
      return "Steady traffic dropped and recovered. That may be congestion, or the application.";
    default:
      return "";
  }
}

std::string_view peers_in_words(PeerEvidence peers) {
  switch (peers) {
    case PeerEvidence::one_sender:
      return "One sender got all its CNPs, and one sender cannot overfill a link of its own speed.";
    case PeerEvidence::many_senders:
      return "Several senders were held back at that moment, and this is the receiver that was marked.";
    case PeerEvidence::outlier:
      return "All hosts see some marks, but this port's worst moment has several times as many as its peers' worst.";
    default:
      return "";
  }
}

std::string throughput_in_words(const Episode& episode) {
  const auto& [before, during, lowest, dip, recovery] = episode.throughput;
  if (!during) return "";
  if (!before || !dip || *dip < kSmallestDip) {
    if (episode.cause != Cause::sender_throttled) return "";
    return fmt::format("The send rate averaged {}, and {} at its lowest.", format_bps(*during),
                       format_bps(lowest.value_or(*during)));
  }
  const std::string words = fmt::format("The {} rate fell by {}, from {} to a mean of {}",
                                        episode.direction == Direction::rx ? "receive" : "send", percent(*dip),
                                        format_bps(*before), format_bps(*during));
  if (!recovery) return words + ".";
  return words + (*recovery == 0 ? ", and was back by the end."
                                 : ", and was back " + format_duration(*recovery) + " after the end.");
}

/// Names the candidates, and puts what would decide between them in front of the advice.
void add_doubts(Explanation& text, const Episode& episode) {
  if (!episode.candidates.empty()) text.evidence.push_back("The cause may be " + either(episode.candidates) + ".");
  std::vector<std::string> counters = episode.missing;
  std::vector<std::string> steps;
  if (std::erase(counters, "line_rate") != 0) steps.emplace_back("give the line rate, as in --line-rate 100G");
  if (!counters.empty()) {
    text.evidence.push_back("Absent or unreadable, and needed to decide: " + listed(counters) + ".");
    steps.push_back("record " + listed(counters) + " too");
  }
  if (episode.period_needed_ns != 0)
    steps.push_back("record with a period of " + format_duration(episode.period_needed_ns) + " or less");
  if (steps.empty() && !episode.candidates.empty())
    steps.emplace_back(episode.symptom == Symptom::marked
                           ? "look at the ECN counters of the switch port that feeds this one"
                           : "record the receivers too");
  if (steps.empty()) return;
  text.advice = "To decide, " + listed(steps) + "." + (episode.cause == Cause::unknown ? "" : " " + text.advice);
}

}  // namespace

Explanation describe(Cause cause) {
  const CauseWords& words = kCauseWords[static_cast<std::size_t>(cause)];
  return {std::string(words.headline), {}, std::string(words.advice)};
}

Explanation describe(const Episode& episode, const PortInfo& port) {
  Explanation text = describe(episode.cause);
  if (episode.cause == Cause::receiver_not_ready && episode.direction == Direction::tx) {
    text.headline = "the peer's application had no receive buffer ready";
  } else if (episode.cause == Cause::unknown) {
    text.headline = fmt::format("{}; these counters cannot say more",
                                episode.symptom == Symptom::marked      ? "congestion on the way to this port"
                                : episode.symptom == Symptom::throttled ? "this port was told to slow down"
                                : episode.symptom == Symptom::paused    ? "the switch paused this port"
                                                                        : "throughput dipped");
  } else if (!episode.candidates.empty()) {
    text.headline = "most likely, " + text.headline;
  }
  text.evidence = counts_in_words(episode, port);
  text.evidence.insert(text.evidence.end(), {reason_in_words(episode, port), std::string(peers_in_words(episode.peers)),
                                             throughput_in_words(episode)});
  const auto add = [&](bool applies, const std::string& sentence) { text.evidence.push_back(applies ? sentence : ""); };
  add(episode.symptom == Symptom::marked && episode.no_cnps,
      "No CNP went out, so the senders were never told: is DCQCN's notification point off?");
  add(episode.weak, "That is barely above the threshold for an episode.");
  add_doubts(text, episode);
  add(episode.shorter_than_sample,
      fmt::format("It was shorter than a sample of {}, so its true length is unknown and its true peak higher.",
                  format_duration(episode.length())));
  add(episode.unobserved_ns > 0 && !episode.shorter_than_sample,
      fmt::format("No sample was taken for {} of it.", format_duration(episode.unobserved_ns)));
  add(episode.start_unseen, "It was already under way when the data began.");
  add(episode.ongoing, "It was still under way when the data ended.");
  text.evidence.push_back(owners_in_words(episode));
  std::erase(text.evidence, "");
  return text;
}

}  // namespace rdmascope::explain

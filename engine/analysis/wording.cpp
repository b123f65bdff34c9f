#include "engine/analysis/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::analysis {
namespace {

struct Explanation {
  std::string_view headline;
  std::string_view advice;
};

constexpr std::array<Explanation, kCauseNames.size()> kExplanations{{
    {"senders overfilled this port's link",
     "Find who sent to this host at that moment. Stagger the senders or lower the fan-in; more fabric will not help."},
    {"a link inside the fabric was full",
     "Look at the switches' queue and ECN counters along the path, for flows hashed onto one uplink or a link that is "
     "down."},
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
    {"these counters cannot say why", "Record again with a shorter --period, and the peers' ports too."},
}};

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

/// "1,204 CNPs sent", "3.1 ms paused by the switch".
std::string amount_in_words(Signal signal, double amount) {
  const SignalDef& def = definition(signal);
  const std::string number = def.unit == Unit::seconds ? format_duration(to_nanos(amount)) : with_commas(amount);
  std::string words(def.words);
  if (number == "1") {  // Each has one plural, and it is regular.
    const std::size_t plural = (words + ' ').find("s ");
    if (plural != std::string::npos) words.erase(plural, 1);
  }
  return number + " " + words;
}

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

void tell_counts(Episode& episode, const Reasons& reasons) {
  std::vector<std::string> main;
  std::vector<std::string> beside;
  for (const Watch& watch : kWatches) {
    const Count* count = episode.find(watch.signal);
    if (count == nullptr) continue;
    if (watch.symptom == reasons.symptom) {
      main.push_back(count_in_words(*count, episode.length()));
    } else if (reasons.shown[static_cast<std::size_t>(watch.symptom)] || (count->coarse && is_error(watch.symptom))) {
      beside.push_back(count_in_words(*count, episode.length()));
    }
  }
  if (!main.empty()) episode.evidence.push_back(listed(main) + ".");
  if (!beside.empty()) episode.evidence.push_back("Along with that: " + listed(beside) + ".");
}

std::string marks_in_words(const Episode& episode, const Reasons& reasons, const PortView& port) {
  if (!reasons.traffic_known) {
    return "A queue on the way here was full, but without rx_bytes it could be this port's own link (incast) or one "
           "inside the fabric.";
  }
  const std::string received = "Meanwhile the port received " + format_bps(reasons.rx_while_marked_bps);
  const auto line = static_cast<double>(port.info.rate_bps);
  if (line == 0 && episode.cause == Cause::fabric_congestion) {
    return fmt::format("{}, though it has carried {}: the full queue was not its own link's.", received,
                       format_bps(port.fastest_bps));
  }
  if (line == 0) return received + ". That is incast if it is near the line rate, which is unknown.";
  const std::string share = fmt::format("{}, {} of its {} line rate", received,
                                        percent(reasons.rx_while_marked_bps / line), format_bps(line));
  if (episode.cause == Cause::incast) return share + ": its own link was the bottleneck.";
  if (episode.cause == Cause::fabric_congestion) return share + ": the full queue was not its own link's.";
  return fmt::format("{}, but rx_bytes is a mean over {}, in which a full link would not show.", share,
                     format_duration(reasons.traffic_resolution_ns));
}

std::string reason_in_words(const Episode& episode, const Reasons& reasons, const PortView& port) {
  const bool unknown = episode.cause == Cause::unknown;
  switch (reasons.symptom) {
    case Symptom::marked:
      return marks_in_words(episode, reasons, port);
    case Symptom::throttled:
      if (!reasons.traffic_known) return "Without tx_bytes it cannot be seen whether the send rate fell.";
      if (unknown) return "Yet the send rate did not fall.";
      return reasons.traffic_resolved ? "" : "The samples of tx_bytes are too long to show how far the send rate fell.";
    case Symptom::ignored:
      return episode.throughput.during_bps && episode.throughput.dip.value_or(0) < 1 - kFullRate
                 ? "The port went on sending at " + format_bps(*episode.throughput.during_bps) + "."
                 : "";
    case Symptom::paused:
      return unknown ? "Without cnp_handled it cannot be told whether its own traffic met the congestion or it was a "
                       "bystander (pfc_victim)."
                     : "No run of CNPs came with them, so nothing shows that its own traffic was to blame.";
    case Symptom::dip:
      return "Steady traffic sagged and came back. That may be congestion, or the application.";
    default:
      return "";
  }
}

std::string throughput_in_words(const Episode& episode) {
  const Throughput& throughput = episode.throughput;
  const std::string_view way = episode.direction == Direction::rx ? "receive" : "send";
  if (throughput.dip.value_or(0) < 1 - kFullRate) {
    if (episode.cause != Cause::sender_throttled || !throughput.during_bps) return "";
    return fmt::format("The send rate averaged {}, and {} at its lowest.", format_bps(*throughput.during_bps),
                       format_bps(throughput.lowest_bps.value_or(*throughput.during_bps)));
  }
  std::string words = fmt::format("The {} rate fell by {}, from {} to a mean of {}", way, percent(*throughput.dip),
                                  format_bps(*throughput.before_bps), format_bps(*throughput.during_bps));
  if (!throughput.recovery_ns) return words + ".";
  if (*throughput.recovery_ns == 0) return words + ", and was back by the end.";
  return words + ", and was back " + format_duration(*throughput.recovery_ns) + " after the end.";
}

void explain_unknown(Episode& episode, const Reasons& reasons) {
  const std::string_view what = reasons.symptom == Symptom::marked      ? "congestion on the way to this port"
                                : reasons.symptom == Symptom::throttled ? "this port was told to slow down"
                                : reasons.symptom == Symptom::paused    ? "the switch paused this port"
                                                                        : "throughput dipped";
  episode.headline = fmt::format("{}; these counters cannot say more", what);
  std::vector<std::string> counters = episode.missing;
  const bool needs_rate = std::erase(counters, "line_rate") != 0;
  std::vector<std::string> steps;
  if (!counters.empty()) {
    episode.evidence.push_back("Absent or unreadable, and needed to decide: " + listed(counters) + ".");
    steps.push_back("Record " + listed(counters) + " too.");
  }
  if (needs_rate) steps.emplace_back("Give the line rate, as in --line-rate 100G.");
  if (!steps.empty()) episode.advice = join(steps, " ");
}

}  // namespace

std::string with_commas(double count) {
  std::string digits = fmt::format("{:.0f}", count);
  for (std::size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string plural(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(static_cast<double>(count)), noun, count == 1 ? "" : "s");
}

std::string format_bps(double bps) { return format_si(bps, "b/s"); }

std::string listed(std::span<const std::string> items) {
  if (items.size() < 2) return join(items);
  return join(items.first(items.size() - 1)) + " and " + items.back();
}

void put_into_words(Episode& episode, const Reasons& reasons, const PortView& port) {
  const Explanation& explanation = kExplanations[static_cast<std::size_t>(episode.cause)];
  episode.headline = explanation.headline;
  episode.advice = explanation.advice;
  if (episode.cause == Cause::receiver_not_ready && episode.direction == Direction::tx) {
    episode.headline = "the peer's application had no receive buffer ready";
  }
  const auto tell = [&](std::string sentence) {
    if (!sentence.empty()) episode.evidence.push_back(std::move(sentence));
  };
  tell_counts(episode, reasons);
  tell(reason_in_words(episode, reasons, port));
  tell(throughput_in_words(episode));
  if (reasons.symptom == Symptom::marked && port.info.has(Signal::cnp_sent) &&
      episode.find(Signal::cnp_sent) == nullptr &&
      port.series[Signal::cnp_sent].between(episode.start_ns, episode.end_ns).known()) {
    tell("No CNP went out, so the senders were never told: is DCQCN's notification point off?");
  }
  if (episode.cause == Cause::unknown) explain_unknown(episode, reasons);
  if (episode.shorter_than_sample) {
    tell(fmt::format("It was shorter than a sample of {}, so its true length is unknown and its true peak higher.",
                     format_duration(episode.length())));
  }
  if (episode.start_unseen) tell("It was already under way when the data began.");
  if (episode.ongoing) tell("It was still under way when the data ended.");
}

}  // namespace rdmascope::analysis

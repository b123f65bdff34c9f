#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "apps/explain/explain.h"
#include "apps/explain/layout.h"
#include "apps/explain/parameters.h"
#include "apps/explain/steps_text.h"
#include "apps/explain/triggers.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/steps/median.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;

constexpr std::size_t kMostEpisodes = 30;
/// With more ports than this, a table of rails stands in for those of episodes and ports.
constexpr std::size_t kMostPorts = 32;
constexpr std::size_t kMostRails = 8;

/// How many of each thing are shown.
struct Room {
  std::size_t triggers;
  std::size_t findings;
  std::size_t headlines;  ///< Of further findings.
  std::size_t steps;
  std::size_t errors;
  std::size_t notes;
};
constexpr Room kRoomForFew{
    .triggers = 10, .findings = 10, .headlines = 0, .steps = 10, .errors = kMostPorts, .notes = 30};
/// About a screen.
constexpr Room kRoomForFleet{.triggers = 3, .findings = 2, .headlines = 5, .steps = 3, .errors = 2, .notes = 3};

using Row = std::vector<std::string>;

std::string left_out(std::size_t all, std::size_t shown, const std::string& noun) {
  return all > shown ? "  ... and " + plural(all - shown, "more " + noun) + "; --json has them all.\n" : "";
}

std::string length_of(const Episode& episode) {
  return (episode.shorter_than_sample               ? "under "
          : episode.start_unseen || episode.ongoing ? "at least "
                                                    : "") +
         format_duration(episode.length());
}

/// Without the steps of a clock, if one host's ports show them.
Nanos span_of(const Report& report) {
  Nanos longest = 0;
  bool stepped = false;
  for (const PortSummary& port : report.ports) {
    longest = std::max(longest, port.info.span_ns());
    stepped |= port.info.stepped_ns != 0;
  }
  return stepped ? longest : report.end_ns - report.start_ns;
}

/// A dash stands for what is unknown, never for 0.
std::string duration_cell(std::optional<Nanos> length) {
  return !length ? "-" : *length == 0 ? "0" : format_duration(*length);
}

class Page {
 public:
  explicit Page(const Report& report) : report_(report), room_(is_fleet() ? kRoomForFleet : kRoomForFew) {}

  [[nodiscard]] std::string text() const {
    std::string text =
        fmt::format("{}{}, in {} from {}.\n", report_.simulated ? "SIMULATED DATA. " : "", verdict_of(report_),
                    format_duration(span_of(report_)), format_time(report_.start_ns));
    text += triggers();
    const std::vector<Finding>& all = report_.findings;
    const std::size_t shown = std::min(all.size(), room_.findings + room_.headlines);
    for (std::size_t i = 0; i < shown; ++i) {
      text += i <= room_.findings ? "\n" : "";
      text += i < room_.findings ? finding(i + 1, all[i]) : headline(i + 1, all[i], describe(all[i], report_));
    }
    if (all.size() > shown) text += "\n... and " + plural(all.size() - shown, "less important finding") + ".\n";
    text += coverage() + errors() + stragglers();
    return text + (is_fleet() ? rails() : timeline() + congestion() + traffic()) + notes() + parameters();
  }

  [[nodiscard]] std::string all_findings() const {
    std::string text;
    for (std::size_t i = 0; i < report_.findings.size(); ++i) text += finding(i + 1, report_.findings[i]);
    return text;
  }

 private:
  [[nodiscard]] bool is_fleet() const { return report_.ports.size() > kMostPorts; }
  [[nodiscard]] std::string label(PortId port) const { return port_label(report_.ports[port].info); }

  [[nodiscard]] std::string when(const Finding& finding) const {
    if (finding.kind == Cause::late_host || finding.kind == Cause::slow_sender) {
      const std::vector<std::size_t>& steps = report_.job.delays[finding.delay.value_or(0)].steps;
      const Nanos start = report_.job.steps[steps.front()].start_ns;
      return fmt::format("From {}, over {}.", format_time(start),
                         format_duration(report_.job.steps[steps.back()].end_ns - start));
    }
    if (finding.episodes.empty() || finding.kind == Cause::background ||
        finding.peers == PeerEvidence::idle_receivers) {
      if (finding.counts.empty() || finding.kind == Cause::link_flap) return "";
      const Span moved = report_.ports[finding.ports[0]].totals[finding.counts[0].signal].moved;
      return fmt::format("From {}, over {}.", format_time(moved.start_ns), format_duration(moved.length()));
    }
    const Episode& worst = report_.episodes[finding.episodes.front()];
    std::string words = fmt::format("{}, for {}.", format_time(worst.start_ns), length_of(worst));
    if (finding.episodes.size() == 1) return words;
    Nanos length = 0;
    for (const std::size_t i : finding.episodes) length += report_.episodes[i].observed_ns();
    return words + fmt::format(" The worst of {}, {}{} in all.",
                               with_commas(static_cast<double>(finding.episodes.size())),
                               worst.unobserved_ns > 0 ? "observed for " : "", format_duration(length));
  }

  [[nodiscard]] std::string headline(std::size_t number, const Finding& finding, const Explanation& words) const {
    const std::string where = place_of(finding, report_);
    return paragraph(fmt::format("{}. ", number), fmt::format("{} on {}: {} ({})", to_string(finding.kind), where,
                                                              words.headline, to_string(finding.severity)));
  }

  [[nodiscard]] std::string finding(std::size_t number, const Finding& finding) const {
    const Explanation words = describe(finding, report_);
    std::string text = headline(number, finding, words);
    const auto add = [&](const std::string& lead, const std::string& sentences) {
      if (!sentences.empty()) text += paragraph(lead, sentences);
    };
    add("   When  ", when(finding));
    add("   Why   ", join(words.evidence, " "));
    add("   Peers ", peers_of(finding, report_));
    add("   Next  ", words.advice);
    return text;
  }

  [[nodiscard]] std::string triggers() const {
    const std::vector<capture::Event>& all = report_.triggers;
    std::string text = all.empty() ? "" : "\nTriggers\n";
    // Not wrapped, so that grep finds a reason.
    for (std::size_t i = 0; i < std::min(all.size(), room_.triggers); ++i)
      text += "  " + printable(describe_trigger(all[i])) + '\n';
    return text + left_out(all.size(), room_.triggers, "trigger");
  }

  [[nodiscard]] std::string coverage() const {
    const auto [examined, unseen] = coverage_of(report_);
    const bool sent = std::ranges::any_of(report_.ports, [](const PortSummary& port) { return port.tx.has_value(); });
    return "\n" + (sent ? paragraph("Steps         ", steps_in_words(report_)) : "") +
           (examined.empty() ? "" : paragraph("Examined      ", listed(examined) + ".")) +
           (unseen.empty() ? "" : paragraph("Not examined  ", listed(unseen) + ", as their counters are missing."));
  }

  /// Every error total that moved: by port, and summed over the ports that do not fit.
  [[nodiscard]] std::string errors() const {
    std::string text;
    PerSignal<double> rest;
    std::size_t count = 0;
    const auto in_words = [](const auto& amount_of) {
      std::vector<std::string> totals;
      for (const SignalDef& def : kSignals) {
        if (def.is_error() && amount_of(def.signal) > 0)
          totals.push_back(amount_in_words(def.signal, amount_of(def.signal)));
      }
      return join(totals);
    };
    for (const PortSummary* port : ports(report_.ports.size())) {
      const auto amount_of = [&](Signal signal) { return port->info.owns(signal) ? port->totals[signal].amount : 0; };
      const std::string totals = in_words(amount_of);
      if (totals.empty()) continue;
      if (++count <= room_.errors) text += paragraph("  - ", port_label(port->info) + ": " + totals + ".");
      for (const SignalDef& def : kSignals) rest[def.signal] += count > room_.errors ? amount_of(def.signal) : 0;
    }
    if (count > room_.errors) {
      text += paragraph("  - ", plural(count - room_.errors, "more port") + ": " +
                                    in_words([&](Signal one) { return rest[one]; }) + ".");
    }
    return text.empty() ? "" : "\nErrors\n" + text;
  }

  [[nodiscard]] std::string notes() const {
    std::vector<std::string> notes = notes_of(report_);
    if (report_.clock_error_ns) {
      notes.insert(notes.begin(),
                   "The hosts' clocks agree to within " + format_duration(*report_.clock_error_ns) + ".");
    }
    std::string text = notes.empty() ? "" : "\nNotes\n";
    for (std::size_t i = 0; i < std::min(notes.size(), room_.notes); ++i) text += paragraph("  - ", notes[i]);
    return text + left_out(notes.size(), room_.notes, "note");
  }

  [[nodiscard]] std::string parameters() const {
    std::vector<std::string> values;
    for (const ParameterValue& one : values_of(report_.parameters)) {
      if (is_fleet() && !one.changed) continue;
      values.push_back(fmt::format("{}={}{}", one.name, one.text, one.changed ? " (changed)" : ""));
    }
    if (is_fleet()) {
      values.emplace_back("--json and --html have every port, episode, step and parameter.");
      return "\n" + paragraph("", join(values, ". "));
    }
    return "\nParameters\n" + paragraph("  ", join(values, " "));
  }

  [[nodiscard]] std::string time_cell(Nanos moment) const {
    const std::string time = format_time(moment);
    return report_.end_ns - report_.start_ns < 12 * 3600 * kSecond ? time.substr(11, 15) : time.substr(0, 26);
  }

  /// The steps whose stragglers stood out the most.
  [[nodiscard]] std::string stragglers() const {
    std::vector<std::pair<const steps::Step*, steps::Straggler>> shown;
    for (const steps::Step& step : report_.job.steps) {
      if (step.straggler && step.straggler->stands_out) shown.emplace_back(&step, *step.straggler);
    }
    const std::size_t all = shown.size();
    std::ranges::stable_sort(shown, std::greater{}, [](const auto& one) { return one.second.delay_ns; });
    shown.resize(std::min(all, room_.steps));
    std::ranges::sort(shown, {}, [](const auto& one) { return one.first; });
    std::vector<Row> rows{{"STEP", "START", "LENGTH", "STRAGGLER", "KIND", "DELAY", "BEYOND CLOCK ERROR"}};
    for (const auto& [step, last] : shown) {
      rows.push_back({std::to_string(step - report_.job.steps.data() + 1), time_cell(step->start_ns),
                      format_duration(step->length()), label(last.port), std::string(kind_of(last.lag)),
                      format_duration(last.delay_ns),
                      last.clocks == steps::ClockCheck::unknown  ? "-"
                      : last.clocks == steps::ClockCheck::beyond ? "yes"
                                                                 : "no"});
    }
    const std::string which =
        all > shown.size() ? fmt::format(" (the worst {} of {})", shown.size(), with_commas(static_cast<double>(all)))
                           : "";
    return table("Steps with a straggler" + which, "rlrllrl", rows);
  }

  /// The rails of the findings first.
  [[nodiscard]] std::string rails() const {
    const steps::Job& job = report_.job;
    if (job.rails.empty()) return "";
    std::vector<std::vector<const PortSummary*>> by_rail(job.rails.size());
    std::vector<std::size_t> shown;
    for (const PortSummary* port : ports(report_.ports.size())) {
      const std::size_t rail = job.ports[port->info.id].rail;
      if (by_rail[rail].empty() && shown.size() < kMostRails) shown.push_back(rail);
      by_rail[rail].push_back(port);
    }
    std::ranges::sort(shown);
    std::vector<Row> rows{{"RAIL", "PORTS", "TX MEAN", "TX IN STEPS", "TX PEAK", "EPISODES", "MOST CONGESTED"}};
    for (const std::size_t rail : shown) {
      std::vector<double> means;
      std::vector<double> in_steps;
      std::vector<double> peaks;
      std::uint64_t episodes = 0;
      for (const PortSummary* port : by_rail[rail]) {
        const steps::Standing& standing = job.ports[port->info.id];
        if (port->tx) means.push_back(port->tx->mean_bps);
        if (port->tx) peaks.push_back(port->tx->peak_bps);
        if (standing.role != steps::Standing::Role::outside) in_steps.push_back(standing.bps);
        episodes += port->episodes;
      }
      const auto rate = [](const std::vector<double>& all) {
        return all.empty() ? "-" : format_bps(steps::median(all));
      };
      const PortSummary& worst = *std::ranges::max(by_rail[rail], {}, &PortSummary::congested_ns);
      rows.push_back(
          {job.rails[rail], with_commas(static_cast<double>(by_rail[rail].size())), rate(means), rate(in_steps),
           rate(peaks), with_commas(static_cast<double>(episodes)),
           worst.congested_ns > 0 ? port_label(worst.info) + ", " + format_duration(worst.congested_ns) : "-"});
    }
    return table("Rails (rates are the median port's)", "lrrrrrl", rows) +
           left_out(job.rails.size(), kMostRails, "rail");
  }

  [[nodiscard]] std::string timeline() const {
    if (report_.episodes.size() < 2) return "";
    std::vector<std::size_t> shown(report_.episodes.size());
    std::iota(shown.begin(), shown.end(), 0);
    std::ranges::stable_sort(shown, std::greater{}, [&](std::size_t i) { return report_.episodes[i].weight(); });
    shown.resize(std::min(shown.size(), kMostEpisodes));
    std::ranges::sort(shown);
    std::vector<Row> rows{{"START", "LENGTH", "PORT", "CAUSE", "DIP", "RECOVERY", "TIME LOST"}};
    for (const std::size_t i : shown) {
      const Episode& episode = report_.episodes[i];
      const Throughput& throughput = episode.throughput;
      rows.push_back({time_cell(episode.start_ns), length_of(episode), label(episode.port_id),
                      std::string(to_string(episode.cause)) +
                          (episode.candidates.empty() || episode.cause == Cause::unknown ? "" : "?"),
                      throughput.dip ? fmt::format("{:.0f}%", 100 * *throughput.dip) : "-",
                      duration_cell(throughput.recovery_ns), duration_cell(episode.time_lost_ns)});
    }
    return table("Episodes", "lrllrrr", rows) + left_out(report_.episodes.size(), kMostEpisodes, "episode");
  }

  /// In the order of the findings, and then the rest.
  [[nodiscard]] std::vector<const PortSummary*> ports(std::size_t most = kMostPorts) const {
    std::vector<const PortSummary*> ordered;
    std::vector<bool> listed(report_.ports.size());
    const auto add = [&](PortId id) {
      if (!listed[id]) ordered.push_back(&report_.ports[id]);
      listed[id] = true;
    };
    for (const Finding& finding : report_.findings) std::ranges::for_each(finding.ports, add);
    std::ranges::for_each(report_.ranking, add);
    for (const PortSummary& port : report_.ports) add(port.info.id);
    ordered.resize(std::min(ordered.size(), most));
    return ordered;
  }

  [[nodiscard]] std::string congestion() const {
    const auto time = [](const Total& total) {
      return total.value() ? duration_cell(rate::to_nanos(total.amount)) : "-";
    };
    const auto ratio = [](std::optional<double> value) { return value ? format_si(*value, "") : "-"; };
    std::vector<Row> rows{
        {"PORT", "EPISODES", "CONGESTED", "TIME LOST", "PFC RX", "PFC TX", "CNP OUT/GB", "CNP IN/GB"}};
    for (const PortSummary* port : ports()) {
      rows.push_back({port_label(port->info), with_commas(static_cast<double>(port->episodes)),
                      duration_cell(port->congested_ns), duration_cell(port->time_lost_ns),
                      time(port->totals[Signal::pause_rx_duration]), time(port->totals[Signal::pause_tx_duration]),
                      ratio(port->per_gigabyte(Signal::cnp_sent, Signal::rx_bytes)),
                      ratio(port->per_gigabyte(Signal::cnp_handled, Signal::tx_bytes))});
    }
    return table("Ports", "lrrrrrrr", rows) + left_out(report_.ports.size(), kMostPorts, "port");
  }

  [[nodiscard]] std::string traffic() const {
    const auto gbps = [](double bps) { return fmt::format("{:.{}f}", bps / 1e9, bps >= 1e9 || bps == 0 ? 1 : 3); };
    const auto median = [](const Lengths& lengths) { return lengths.count != 0 ? duration_cell(lengths.p50_ns) : "-"; };
    std::vector<Row> rows{{"PORT", "", "MEAN", "P50", "P99", "PEAK", "1 S PEAK", "BURSTS", "BURST P50", "GAP P50"}};
    for (const PortSummary* port : ports()) {
      for (const Direction direction : {Direction::rx, Direction::tx}) {
        const auto& of = direction == Direction::rx ? port->rx : port->tx;
        if (!of) continue;
        rows.push_back({direction == Direction::rx || !port->rx ? port_label(port->info) : "",
                        std::string(to_string(direction)), gbps(of->mean_bps), gbps(of->p50_bps), gbps(of->p99_bps),
                        gbps(of->peak_bps), gbps(of->peak_1s_bps),
                        port->info.rate_bps != 0 ? with_commas(static_cast<double>(of->bursts.count)) : "-",
                        median(of->bursts), median(of->gaps)});
      }
    }
    return table("Traffic in Gb/s (1 S PEAK is the most that one-second averages would show)", "llrrrrrrrr", rows);
  }

  const Report& report_;
  Room room_;
};

}  // namespace

std::string findings_to_text(const Report& report) { return Page(report).all_findings(); }

std::string to_text(const Report& report) { return Page(report).text(); }

}  // namespace rdmascope::explain

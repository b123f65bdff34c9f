#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "engine/analysis/findings.h"
#include "engine/analysis/fleet.h"
#include "engine/analysis/render.h"
#include "engine/analysis/wording.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kMostFindings = 10;
constexpr std::size_t kMostEpisodes = 30;
constexpr std::size_t kMostPorts = 32;
constexpr std::size_t kMostPeers = 4;
constexpr std::size_t kMostCaveats = 30;

using Row = std::vector<std::string>;

std::string paragraph(const std::string& lead, std::string_view text) {
  std::string lines = lead;
  std::size_t column = lead.size();
  std::vector<std::string> words;
  // A number stays on one line with its unit.
  for (const std::string& word : split(printable(text), ' ')) {
    const bool unit = !words.empty() && words.back().find_first_not_of("(0123456789.") == std::string::npos;
    (unit ? words.back() += ' ' : words.emplace_back()) += word;
  }
  for (const std::string& word : words) {
    if (column > lead.size() && column + 1 + word.size() > kWidth) {
      lines.append("\n").append(lead.size(), ' ');
      column = lead.size();
    }
    const std::string_view space = column > lead.size() ? " " : "";
    lines.append(space).append(word);
    column += space.size() + word.size();
  }
  return lines + '\n';
}

/// `alignment` has a letter for each column: l or r.
std::string table(std::string_view title, std::string_view alignment, std::vector<Row> rows) {
  if (rows.size() < 2) return "";
  std::vector<std::size_t> widths(alignment.size());
  for (Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], (row[i] = printable(row[i])).size());
  }
  std::string text = fmt::format("\n{}\n", title);
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += "  " + (alignment[i] == 'r' ? padding + row[i] : row[i] + padding);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string left_out(std::size_t all, std::size_t shown, const std::string& noun) {
  return all > shown ? "  ... and " + plural(all - shown, "more " + noun) + "; --json has them all.\n" : "";
}

std::string length_of(const Episode& episode) {
  return (episode.shorter_than_sample               ? "under "
          : episode.start_unseen || episode.ongoing ? "at least "
                                                    : "") +
         format_duration(episode.length());
}

/// A dash stands for what is unknown, never for 0.
std::string duration_cell(std::optional<Nanos> length) {
  return !length ? "-" : *length == 0 ? "0" : format_duration(*length);
}

class Page {
 public:
  explicit Page(const Report& report) : report_(report), ties_(report) {}

  [[nodiscard]] std::string text() const {
    std::string text = heading();
    const std::vector<Finding> all = findings_of(report_);
    for (std::size_t i = 0; i < std::min(all.size(), kMostFindings); ++i) text += finding(i + 1, all[i]);
    if (all.size() > kMostFindings) text += "\n... and " + plural(all.size() - kMostFindings, "lesser finding") + ".\n";
    text += timeline() + congestion() + traffic();
    std::vector<std::string> notes = report_.caveats;
    if (report_.clock_error_ns) {
      notes.insert(notes.begin(),
                   "The hosts' clocks agree to within " + format_duration(*report_.clock_error_ns) + ".");
    }
    if (!notes.empty()) text += "\nNotes\n";
    for (std::size_t i = 0; i < std::min(notes.size(), kMostCaveats); ++i) text += paragraph("  - ", notes[i]);
    return text + left_out(notes.size(), kMostCaveats, "note");
  }

 private:
  [[nodiscard]] std::string label(const Episode& episode) const {
    return port_label(report_.ports[episode.port_id].info);
  }

  [[nodiscard]] std::string heading() const {
    const std::size_t episodes = report_.episodes.size() + report_.episodes_omitted;
    const std::string ports = plural(report_.ports.size(), "port");
    const std::string found =
        episodes == 0 ? "No congestion episode on " + ports
        : report_.ranking.size() == report_.ports.size()
            ? fmt::format("{} on {}", plural(episodes, "episode"), ports)
            : fmt::format("{} on {} of {}", plural(episodes, "episode"), report_.ranking.size(), ports);
    return fmt::format("{}{}, in {} from {}.\n", report_.simulated ? "SIMULATED DATA. " : "", found,
                       format_duration(report_.end_ns - report_.start_ns), format_time(report_.start_ns));
  }

  [[nodiscard]] std::string finding(std::size_t number, const Finding& finding) const {
    const Episode& worst = report_.episodes[finding.worst];
    std::string text = "\n" + paragraph(fmt::format("{}. ", number), fmt::format("{} on {}: {}", to_string(worst.cause),
                                                                                 label(worst), worst.headline));
    std::string when = fmt::format("{}, for {}.", format_time(worst.start_ns), length_of(worst));
    if (finding.episodes.size() > 1) {
      when += fmt::format(" The worst of {}, {} in all.", finding.episodes.size(), format_duration(finding.length));
    }
    text += paragraph("   When  ", when) + paragraph("   Why   ", join(worst.evidence, " "));
    const std::span<const std::size_t> tied = ties_.peers(finding.worst);
    std::vector<std::string> names;
    for (const std::size_t peer : tied.first(std::min(tied.size(), kMostPeers))) {
      const Episode& other = report_.episodes[peer];
      names.push_back(fmt::format("{} ({}{})", label(other), to_string(other.cause),
                                  other.time_lost_ns > 0 ? ", lost " + format_duration(other.time_lost_ns) : ""));
    }
    if (tied.size() > kMostPeers) names.push_back(fmt::format("{} more", tied.size() - kMostPeers));
    const bool sender = worst.direction == Direction::tx;
    if (!names.empty()) {
      text += paragraph("   Peers ",
                        (sender ? "Receiving at that moment: " : "Held back at that moment: ") + listed(names) + ".");
    }
    return text + paragraph("   Next  ", finding.follows ? "Start with " + label(report_.episodes[tied.front()]) + "."
                                                         : worst.advice);
  }

  [[nodiscard]] std::string timeline() const {
    if (report_.episodes.size() < 2) return "";
    std::vector<std::size_t> shown(report_.episodes.size());
    for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = i;
    std::ranges::stable_sort(shown, std::greater{}, [&](std::size_t i) { return ties_.harm(i); });
    shown.resize(std::min(shown.size(), kMostEpisodes));
    std::ranges::sort(shown);
    const bool one_day = report_.end_ns - report_.start_ns < 12 * 3600 * kSecond;
    std::vector<Row> rows{{"START", "LENGTH", "PORT", "CAUSE", "DIP", "RECOVERY", "TIME LOST"}};
    for (const std::size_t i : shown) {
      const Episode& episode = report_.episodes[i];
      const std::string time = format_time(episode.start_ns);
      const Throughput& throughput = episode.throughput;
      rows.push_back({one_day ? time.substr(11, 15) : time.substr(0, 26), length_of(episode), label(episode),
                      std::string(to_string(episode.cause)),
                      throughput.dip ? fmt::format("{:.0f}%", 100 * *throughput.dip) : "-",
                      duration_cell(throughput.recovery_ns), duration_cell(episode.time_lost_ns)});
    }
    return table("Episodes", "lrllrrr", rows) + left_out(report_.episodes.size(), kMostEpisodes, "episode");
  }

  /// Those that lost the most time first.
  [[nodiscard]] std::vector<const PortSummary*> ports() const {
    std::vector<const PortSummary*> ordered;
    for (const PortId id : report_.ranking) ordered.push_back(&report_.ports[id]);
    for (const PortSummary& port : report_.ports) {
      if (port.episodes == 0) ordered.push_back(&port);
    }
    ordered.resize(std::min(ordered.size(), kMostPorts));
    return ordered;
  }

  [[nodiscard]] std::string congestion() const {
    const auto time = [](std::optional<double> seconds) { return seconds ? duration_cell(to_nanos(*seconds)) : "-"; };
    const auto ratio = [](std::optional<double> value) { return value ? format_si(*value, "") : "-"; };
    std::vector<Row> rows{
        {"PORT", "EPISODES", "CONGESTED", "TIME LOST", "PAUSED", "PAUSING", "CNP OUT/GB", "CNP IN/GB"}};
    for (const PortSummary* port : ports()) {
      rows.push_back({port_label(port->info), with_commas(static_cast<double>(port->episodes)),
                      duration_cell(port->congested_ns), duration_cell(port->time_lost_ns),
                      time(port->totals[Signal::pause_rx_duration]), time(port->totals[Signal::pause_tx_duration]),
                      ratio(port->cnp_sent_per_gb), ratio(port->cnp_handled_per_gb)});
    }
    return table("Ports, by time lost", "lrrrrrrr", rows) + left_out(report_.ports.size(), kMostPorts, "port");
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
  Ties ties_;
};

}  // namespace

std::string format_time(Nanos unix_ns) {
  const Nanos within = (unix_ns % kSecond + kSecond) % kSecond;
  const std::time_t seconds = (unix_ns - within) / kSecond;
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06} {}", local.tm_year + 1900, local.tm_mon + 1,
                     local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec, within / kMicrosecond, local.tm_zone);
}

std::string to_text(const Report& report) { return Page(report).text(); }

}  // namespace rdmascope::analysis

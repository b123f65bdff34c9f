#include "apps/top/columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::top {
namespace {

using enum Signal;

std::string short_gigabits(double bytes_per_second) {
  const double gigabits = bytes_per_second * 8 / 1e9;
  if (gigabits == 0) return "0";
  if (gigabits < 0.01) return "<.01";
  return fmt::format("{:.{}f}", gigabits, gigabits < 9.995 ? 2 : gigabits < 99.95 ? 1 : 0);
}

Figure figure_of(bool present, std::optional<double> value, std::string (*format)(double)) {
  if (!present) return {std::string(kAbsent), -2};
  return value ? Figure{format(*value), *value} : Figure{std::string(kUnknown)};
}

template <Signal kSignal, std::string (*kFormat)(double) = short_count>
Figure mean(const PortRow& port) {
  return figure_of(port.trends[kSignal].present, port.trends[kSignal].recent.value().mean(), kFormat);
}

template <Signal kSignal>
Figure peak(const PortRow& port) {
  return figure_of(port.trends[kSignal].present, port.trends[kSignal].recent.value().peak(), short_gigabits);
}

/// The sum of the signals that the port has among those that `counts`. It is unknown if any of them is.
Figure total(const PortRow& port, bool (*counts)(const analysis::SignalDef&)) {
  bool present = false;
  std::optional<double> sum = 0;
  for (const analysis::SignalDef& def : analysis::kSignals) {
    if (!port.trends[def.signal].present || !counts(def)) continue;
    present = true;
    const std::optional<double> rate = port.trends[def.signal].recent.value().mean();
    sum = sum && rate ? std::optional(*sum + *rate) : std::nullopt;
  }
  return figure_of(present, sum, short_count);
}

Figure cnps_in(const PortRow& port) {
  return total(port,
               [](const analysis::SignalDef& def) { return def.signal == cnp_handled || def.signal == cnp_ignored; });
}

Figure errors(const PortRow& port) {
  return total(port, [](const analysis::SignalDef& def) { return def.is_error(); });
}

/// The share of time where the NIC counts it, else frames.
template <Signal kDuration, Signal kFrames>
Figure pause(const PortRow& port) {
  return port.trends[kDuration].present ? mean<kDuration, short_percent>(port) : mean<kFrames>(port);
}

constexpr Column kColumns[] = {
    {"rx", "RX Gb/s", "mean", false, mean<rx_bytes, short_gigabits>},
    {"rx_peak", "RX Gb/s", "peak", false, peak<rx_bytes>},
    {"tx", "TX Gb/s", "mean", false, mean<tx_bytes, short_gigabits>},
    {"tx_peak", "TX Gb/s", "peak", false, peak<tx_bytes>},
    {"marks", "ECN", "/s", true, mean<ecn_marked_rx>},
    {"cnp_out", "CNP/s", "out", true, mean<cnp_sent>},
    {"cnp_in", "CNP/s", "in", true, cnps_in},
    {"pause_out", "PFC", "tx", true, pause<pause_tx_duration, pause_tx>},
    {"pause_in", "PFC", "rx", true, pause<pause_rx_duration, pause_rx>},
    {"wait", "WAIT", "/s", true, mean<xmit_wait>},
    {"errors", "ERR", "/s", true, errors},
};

}  // namespace

std::span<const Column> columns() { return kColumns; }

std::vector<const PortRow*> sorted_ports(const Board& board, const Column* column, bool reversed) {
  std::vector<std::pair<double, const PortRow*>> keyed;
  for (const auto& [name, port] : board.ports) {
    // Most devices have a few counters of their own, and none that the table shows.
    const bool blank = name.ends_with("/-") && std::ranges::none_of(port.trends.items, &Trend::present);
    if (!blank) keyed.emplace_back(column != nullptr ? column->figure(port).order : 0, &port);
  }
  std::ranges::sort(keyed, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : ::strverscmp(a.second->name.c_str(), b.second->name.c_str()) < 0;
  });
  if (reversed) std::ranges::reverse(keyed);
  std::vector<const PortRow*> ports;
  for (const auto& [key, port] : keyed) ports.push_back(port);
  return ports;
}

std::string short_count(double count) {
  if (count == 0) return "0";
  if (count < 0.1) return "<.1";
  const char* prefix = " kMGTPE";
  for (; count >= 999.5 && prefix[1] != 0; ++prefix) count /= 1000;
  return std::string(trim(fmt::format("{:.{}f}{}", count, count < 9.95 ? 1 : 0, *prefix)));
}

std::string short_percent(double share) { return share == 0 ? "0" : short_count(100 * share) + "%"; }

std::string short_age(Nanos age) {
  if (age < kMillisecond) return "<1ms";
  if (age < 100 * kMillisecond) return fmt::format("{}ms", age / kMillisecond);
  const double seconds = to_seconds(age);
  if (seconds < 120) return short_count(seconds) + "s";
  return seconds < 7200 ? short_count(seconds / 60) + "m" : short_count(seconds / 3600) + "h";
}

std::string time_of_day(Nanos unix_ns, bool milliseconds) {
  const std::time_t seconds = unix_ns / kSecond;
  std::tm local{};
  ::localtime_r(&seconds, &local);
  const std::string text = fmt::format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec);
  return milliseconds ? fmt::format("{}.{:03}", text, unix_ns % kSecond / kMillisecond) : text;
}

std::string period_of(const PortRow& port) {
  return "every " + format_duration(port.period_ns) +
         (port.period_reason.empty() ? "" : fmt::format(" ({})", port.period_reason));
}

std::string length_of(const analysis::Episode& episode) {
  const bool longer = episode.ongoing || episode.start_unseen;
  return (longer ? ">" : episode.shorter_than_sample ? "<" : "") + format_duration(episode.length());
}

std::string summary_of(const analysis::Episode& episode, std::string_view arrow) {
  std::vector<std::string> parts;
  if (const auto during = episode.throughput.during_bps) {
    const auto before = episode.throughput.before_bps;
    parts.push_back(fmt::format("{} {}{} Gb/s", to_string(episode.direction),
                                before ? short_gigabits(*before / 8).append(arrow) : "", short_gigabits(*during / 8)));
  }
  for (const analysis::Count& count : episode.counts) {
    const analysis::SignalDef& def = definition(count.signal);
    const std::string amount = def.unit == Unit::seconds ? format_duration(rate::to_nanos(count.total))
                               : count.total < 1000      ? fmt::format("{:.0f}", count.total)
                                                         : short_count(count.total);
    parts.push_back(fmt::format("{} {}", amount, explain::words_of(count.signal)));
  }
  return join(parts);
}

}  // namespace rdmascope::top

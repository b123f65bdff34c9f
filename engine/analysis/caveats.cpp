#include "engine/analysis/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/analysis/wording.h"
#include "engine/base/quantity.h"

namespace rdmascope::analysis {
namespace {

void note_faults(const Faults& faults, std::vector<std::string>& caveats) {
  struct Kind {
    std::uint64_t frames;
    std::string_view noun;
    std::string_view with;
  };
  std::vector<std::string> passed;
  for (const Kind& kind : {Kind{faults.lost, "lost frame"},
                           {faults.late, "late frame"},
                           {faults.resets, "frame", " with a reset"},
                           {faults.missing, "frame", " with a missing value"},
                           {faults.saturated, "frame", " with a saturated counter"},
                           {faults.uncertain, "frame", " with an implausible value"}}) {
    if (kind.frames != 0) passed.push_back(plural(kind.frames, kind.noun).append(kind.with));
  }
  if (!passed.empty()) caveats.push_back("no peak was taken from " + listed(passed));
  if (faults.repeated != 0) caveats.push_back(plural(faults.repeated, "frame") + " came twice, and counted once");
  if (faults.clock_steps != 0) caveats.emplace_back("the clock was set, so times before and after do not compare");
}

/// As between a flight recorder's windows, or where a file of a rotation is missing.
void note_gaps(const PortSummary& port, std::vector<std::string>& caveats) {
  const PortInfo& info = port.info;
  const std::optional<TrafficSummary>& traffic = port.rx ? port.rx : port.tx;
  if (!traffic || info.faults.clock_steps != 0) return;
  const Nanos whole = info.last_ns - info.first_ns;
  const Nanos sample = info.signals[port.rx ? Signal::rx_bytes : Signal::tx_bytes].resolution_ns;
  if (whole - traffic->measured_ns <= std::max(whole / 10, 4 * sample)) return;
  caveats.push_back(fmt::format("traffic was measured for only {:.2g}% of the time, and its figures leave out the rest",
                                100 * to_seconds(traffic->measured_ns) / to_seconds(whole)));
}

}  // namespace

std::vector<std::string> caveats_of(const PortSummary& port) {
  const PortInfo& info = port.info;
  std::vector<std::string> caveats;
  if (info.rate_bps == 0 && (port.rx || port.tx)) {
    caveats.emplace_back("the line rate is unknown, so incast cannot be named nor bursts measured; give --line-rate");
  }
  const double sustained = std::max(port.rx ? port.rx->p99_bps : 0, port.tx ? port.tx->p99_bps : 0);
  if (info.rate_bps != 0 && sustained > 1.1 * static_cast<double>(info.rate_bps)) {
    caveats.push_back("it carried more than its line rate of " + format_bps(static_cast<double>(info.rate_bps)) +
                      ", as a bond does; give the true rate with --line-rate");
  }
  std::map<std::string, std::vector<std::string>> stale;
  std::vector<std::string> unread;
  bool watched = false;
  for (const SignalDef& def : kSignals) {
    const SignalSource& source = info.signals[def.signal];
    if (source.stale) stale[format_duration(source.resolution_ns)].push_back(source.role);
    if (source.present && !port.totals[def.signal] && info.frames > 1) unread.push_back(source.role);
    watched |= port.totals[def.signal] && std::ranges::find(kWatches, def.signal, &Watch::signal) != kWatches.end();
  }
  for (const auto& [refresh, roles] : stale) {
    caveats.push_back(listed(roles) + " changed only every " + refresh + ", so nothing shorter can be seen there");
  }
  if (!unread.empty())
    caveats.push_back("no rate is known for " + listed(unread) +
                      ": read only once, or missing or saturated throughout");
  if (info.frames < 2) caveats.emplace_back("a rate takes two samples, and there are fewer");
  if (info.frames > 1 && !watched) {
    caveats.emplace_back("there are no ECN, CNP, pause, credit or error counters, so congestion may go unseen");
  }
  note_faults(info.faults, caveats);
  note_gaps(port, caveats);
  return caveats;
}

}  // namespace rdmascope::analysis

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "apps/explain/health_text.h"
#include "engine/analysis/symptoms.h"
#include "engine/base/quantity.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;

/// Less unobserved time than this share is the usual jitter of a busy host.
constexpr double kNotableShare = 0.1;

void note_faults(const PortInfo& port, std::vector<std::string>& notes) {
  const rate::Faults& faults = port.faults;
  struct Kind {
    std::uint64_t frames;
    std::string_view noun;
    std::string_view with;
  };
  std::vector<std::string> passed;
  for (const Kind& kind : {Kind{faults.lost, "lost sample"},
                           {faults.late, "late sample"},
                           {faults.resets, "sample", " with a reset"},
                           {faults.missing, "sample", " with a missing value"},
                           {faults.saturated, "sample", " with a maxed counter"},
                           {faults.uncertain, "sample", " with an implausible value"}}) {
    if (kind.frames != 0) passed.push_back(plural(kind.frames, kind.noun).append(kind.with));
  }
  if (!passed.empty()) notes.push_back("no peak was taken from " + listed(passed));
  if (faults.repeated != 0) notes.push_back(plural(faults.repeated, "sample") + " came twice, and counted once");
  if (faults.clock_steps != 0) {
    notes.push_back(fmt::format(
        "the clock was set {} by {}; rates leave that step out, and times before and after it do not compare",
        port.stepped_ns < 0 ? "back" : "forward", format_duration(std::abs(port.stepped_ns))));
  }
}

void note_gaps(const PortSummary& port, std::vector<std::string>& notes) {
  const PortInfo& info = port.info;
  const double whole = to_seconds(info.span_ns());
  if (to_seconds(info.unobserved_ns) > kNotableShare * whole) {
    const double missed = static_cast<double>(info.faults.missed) /
                          static_cast<double>(info.faults.missed + info.faults.lost + info.frames);
    notes.push_back(
        fmt::format("{} of the time went unobserved{}. Its counts are in the totals, but it is neither quiet nor "
                    "congested, and episodes in it are missing or inexact",
                    percent(std::min(1.0, to_seconds(info.unobserved_ns) / whole)),
                    missed > kNotableShare ? ": the poller missed " + percent(missed) + " of its deadlines" : ""));
  }
  // As between a flight recorder's windows, or where a file of a rotation is missing.
  const std::optional<TrafficSummary>& traffic = port.rx ? port.rx : port.tx;
  const double sample = to_seconds(info.signals[port.rx ? Signal::rx_bytes : Signal::tx_bytes].resolution_ns);
  if (!traffic || whole - to_seconds(traffic->measured_ns) <= std::max(kNotableShare * whole, 4 * sample)) return;
  notes.push_back("traffic was measured for only " + percent(to_seconds(traffic->measured_ns) / whole) +
                  " of the time, and its figures leave out the rest");
}

void note_signals(const PortSummary& port, std::vector<std::string>& notes) {
  const PortInfo& info = port.info;
  std::map<std::string, std::vector<std::string>> stale;
  std::map<std::string, std::vector<std::string>> borrowed;
  std::vector<std::string> unread;
  bool watched = false;
  for (const SignalDef& def : kSignals) {
    const rate::SignalSource& source = info.signals[def.signal];
    if (source.stale) stale[format_duration(source.resolution_ns)].push_back(source.role);
    if (source.present && !source.owner.empty()) borrowed[source.owner].push_back(source.role);
    if (source.present && !port.totals[def.signal].value() && info.frames > 1) unread.push_back(source.role);
    watched |= port.totals[def.signal].value() && watch_of(def.signal) != nullptr;
  }
  for (const auto& [refresh, roles] : stale) {
    notes.push_back(listed(roles) + " changed only every " + refresh + ", so nothing shorter can be seen there");
  }
  for (const auto& [owner, roles] : borrowed)
    notes.push_back(some_of(roles) + ": the whole link's, as " + owner + " counts");
  if (!unread.empty())
    notes.push_back("no rate is known for " + listed(unread) + ": read only once, or missing or maxed throughout");
  if (info.frames < 2) notes.emplace_back("a rate takes two samples, and there are fewer");
  if (info.frames > 1 && !watched)
    notes.emplace_back("there are no ECN, CNP, pause, credit or loss counters, so congestion may go unseen");
}

std::vector<std::string> notes_of_port(const PortSummary& port) {
  const PortInfo& info = port.info;
  std::vector<std::string> notes;
  std::ranges::transform(info.readings.changes(), std::back_inserter(notes), change_in_words);
  if (info.rate_bps == 0 && (port.rx || port.tx)) {
    notes.emplace_back("the line rate is unknown, so incast cannot be named nor bursts measured; give --line-rate");
  }
  const double sustained = std::max(port.rx ? port.rx->p99_bps : 0, port.tx ? port.tx->p99_bps : 0);
  if (info.rate_bps != 0 && sustained > 1.1 * static_cast<double>(info.rate_bps)) {
    notes.push_back("it carried more than its line rate of " + format_bps(static_cast<double>(info.rate_bps)) +
                    ", as a bond does; give the true rate with --line-rate");
  }
  note_signals(port, notes);
  note_faults(info, notes);
  note_gaps(port, notes);
  return notes;
}

/// Something that the analysis looks for, and the signals that can show it.
struct Subject {
  std::string_view name;
  bool (*shows)(const SignalDef&);
  LinkLayer only = LinkLayer::unknown;
};

constexpr auto kSubjects = std::to_array<Subject>({
    {"traffic", [](const SignalDef& def) { return def.unit == Unit::bytes; }},
    {"ECN marks and CNPs",
     [](const SignalDef& def) { return def.signal >= Signal::ecn_marked_rx && def.signal <= Signal::cnp_ignored; },
     LinkLayer::ethernet},
    {"pauses", [](const SignalDef& def) { return def.roles[0].starts_with("pause_") && !def.is_error(); },
     LinkLayer::ethernet},
    {"credit waits", [](const SignalDef& def) { return def.signal == Signal::xmit_wait; }, LinkLayer::infiniband},
    {"loss", [](const SignalDef& def) { return def.topic == Topic::loss; }},
    {"discards", [](const SignalDef& def) { return def.topic == Topic::discard; }},
    {"receive buffers", [](const SignalDef& def) { return def.topic == Topic::not_ready; }},
    {"link errors", [](const SignalDef& def) { return def.topic == Topic::link_error; }},
    {"link flaps", [](const SignalDef& def) { return def.topic == Topic::flap; }},
});

/// What is judged from settings and gauges.
void cover_hardware(const Report& report, Coverage& coverage) {
  const auto cover = [&](const std::string& name, auto known) {
    const auto seen = static_cast<std::size_t>(std::ranges::count_if(report.ports, known, &PortSummary::info));
    if (seen != 0) coverage.examined.push_back(name);
    if (seen != report.ports.size())
      coverage.not_examined.push_back(name + (seen != 0 ? " on " + plural(report.ports.size() - seen, "port") : ""));
  };
  cover("PCIe links", [](const PortInfo& port) { return pcie_state_of(port) != PcieState::unknown; });
  cover("temperatures", [](const PortInfo& port) { return worst_temperature_of(port).has_value(); });
}

}  // namespace

std::vector<std::string> notes_of(const Report& report) {
  std::vector<std::string> notes = report.file_warnings;
  if (std::vector<std::string> hosts = report.hosts_without_clock; !hosts.empty()) {
    std::ranges::replace(hosts, std::string(), std::string("a host without a name"));
    notes.push_back("The clock error of " + some_of(hosts) +
                    " is unknown or unsynchronised, so ties between hosts may be wrong or missed.");
  }
  std::vector<std::string> sentences;
  std::map<std::string, std::vector<std::string>> concerned;
  for (const PortSummary& port : report.ports) {
    for (const std::string& note : notes_of_port(port)) {
      if (concerned[note].empty()) sentences.push_back(note);
      concerned[note].push_back(port_label(port.info));
    }
  }
  for (const std::string& note : sentences) notes.push_back(some_of(concerned[note]) + ": " + note + ".");
  if (report.episodes_omitted > 0) {
    notes.push_back(fmt::format("The {} smallest episodes are in no list or finding; the ports' figures include them.",
                                with_commas(static_cast<double>(report.episodes_omitted))));
  }
  return notes;
}

Coverage coverage_of(const Report& report) {
  Coverage coverage;
  for (const Subject& subject : kSubjects) {
    std::size_t seen = 0;
    std::size_t unseen = 0;
    Nanos coarsest = 0;
    for (const PortSummary& port : report.ports) {
      const LinkLayer layer = port.info.link_layer;
      if (subject.only != LinkLayer::unknown && layer != LinkLayer::unknown && layer != subject.only) continue;
      std::optional<Nanos> finest;
      for (const SignalDef& def : kSignals) {
        const Nanos resolution = port.info.signals[def.signal].resolution_ns;
        if (subject.shows(def) && port.totals[def.signal].value())
          finest = std::min(finest.value_or(resolution), resolution);
      }
      ++(finest ? seen : unseen);
      coarsest = std::max(coarsest, finest.value_or(0));
    }
    if (seen != 0) coverage.examined.push_back(fmt::format("{} every {}", subject.name, format_duration(coarsest)));
    if (unseen != 0)
      coverage.not_examined.push_back(std::string(subject.name) + (seen != 0 ? " on " + plural(unseen, "port") : ""));
  }
  cover_hardware(report, coverage);
  return coverage;
}

}  // namespace rdmascope::explain

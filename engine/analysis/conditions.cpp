#include "engine/analysis/conditions.h"

#include <algorithm>
#include <cmath>

#include "engine/analysis/health.h"
#include "engine/analysis/symptoms.h"

namespace rdmascope::analysis {
namespace {

/// Errors at this many times Parameters::error_rate are critical.
constexpr double kCriticalErrors = 10;
/// The engine reads a link's state only every 5 s.
constexpr Nanos kTimeToLearnState = 6 * kSecond;

struct Input {
  const PortInfo& port;
  const PerSignal<Total>& totals;
  const Parameters& parameters;

  /// Adds a signal to the evidence if it is the port's own and has moved.
  void count(Finding& finding, Signal signal) const {
    const Total& total = totals[signal];
    if (!port.owns(signal) || total.amount == 0) return;
    finding.counts.push_back({signal, total.amount, std::nullopt, port.signals[signal].resolution_ns});
    finding.window_ns = std::max(finding.window_ns, total.known_ns);
  }

  /// The highest count among the signals of a topic: one fault shows in several of them.
  double count(Finding& finding, Topic topic) const {
    double highest = 0;
    for (const SignalDef& def : kSignals) {
      if (def.topic != topic || !port.owns(def.signal)) continue;
      count(finding, def.signal);
      highest = std::max(highest, std::round(totals[def.signal].amount));
    }
    return highest;
  }

  /// Errors have no harmless background: even one is a finding.
  bool grade_errors(Finding& finding, double errors) const {
    const double rate = errors / std::max(to_seconds(finding.window_ns), 1.0);
    finding.share = rate / (kCriticalErrors * parameters.error_rate) * parameters.critical_share;
    finding.severity = errors < parameters.min_errors              ? Severity::info
                       : finding.share < parameters.critical_share ? Severity::warning
                                                                   : Severity::critical;
    return !finding.counts.empty();
  }

  /// By time where the NIC counts it, else by frames.
  bool grade_pauses(Finding& finding, Signal time, Signal frames) const {
    const Signal signal = totals[time].amount > 0 || !applies(frames, port) ? time : frames;
    if (!port.owns(signal)) return false;
    const Threshold threshold = watch_of(signal)->threshold(parameters, threshold::line_bps(port));
    finding.share = std::min(1.0, totals[signal].per_second() / threshold.rate * parameters.pause_share);
    // Frames do not say how long the pauses were.
    finding.severity =
        signal == time && finding.share >= parameters.critical_share ? Severity::critical : Severity::warning;
    count(finding, time);
    count(finding, frames);
    return finding.share >= parameters.pause_share && totals[signal].amount >= threshold.least;
  }
};

/// Raises the finding to `severity`, if there is one.
bool holds_at(Finding& finding, std::optional<Severity> severity) {
  finding.severity = std::max(finding.severity, severity.value_or(Severity::info));
  return severity.has_value();
}

struct Condition {
  Cause kind;
  bool (*holds)(const Input&, Finding&);  ///< Fills in the finding's severity and evidence.
};

constexpr auto kConditions = std::to_array<Condition>({
    {Cause::link_down,
     [](const Input& in, Finding& finding) {
       // In switchdev mode the PF's own port reads as down, while its uplink is up.
       const bool carries = in.totals[Signal::rx_bytes].amount + in.totals[Signal::tx_bytes].amount > 0;
       const bool unmanaged = in.port.state == rate::LinkState::init || in.port.state == rate::LinkState::armed;
       finding.severity = in.port.was_active     ? Severity::critical
                          : is_uncabled(in.port) ? Severity::info
                                                 : Severity::warning;
       return (in.port.state == rate::LinkState::down || unmanaged) && !in.port.link_active &&
              (in.port.was_active || !carries);
     }},
    {Cause::link_flap,
     [](const Input& in, Finding& finding) {
       finding.share = in.count(finding, Topic::flap);
       finding.severity = finding.share > 1 ? Severity::critical : Severity::warning;
       // The one time that left it down is no flap. Where its state is unknown, only traffic shows that it came back.
       const Nanos last_byte =
           std::max(in.totals[Signal::rx_bytes].moved.end_ns, in.totals[Signal::tx_bytes].moved.end_ns);
       if (in.port.state == rate::LinkState::unknown && finding.share == 1 && last_byte != 0 &&
           last_byte <= in.totals[Signal::link_down].moved.end_ns) {
         finding.kind = Cause::link_down;
         finding.candidates = {Cause::link_down, Cause::link_flap};
       }
       return finding.share > (in.port.state == rate::LinkState::down ? 1 : 0);
     }},
    {Cause::link_errors,
     [](const Input& in, Finding& finding) {
       const bool damages = in.grade_errors(finding, in.count(finding, Topic::link_error));
       if (!holds_at(finding, judge_bit_errors(in.port, in.parameters)) && !damages) return false;
       in.count(finding, Topic::corrected);
       return true;
     }},
    {Cause::link_degraded,
     [](const Input& in, Finding& finding) { return lacks_members(in.port) && holds_at(finding, Severity::warning); }},
    {Cause::pcie_degraded,
     [](const Input& in, Finding& finding) { return holds_at(finding, judge_pcie(in.port, in.parameters)); }},
    {Cause::overheating,
     [](const Input& in, Finding& finding) { return holds_at(finding, judge_temperature(in.port)); }},
    {Cause::receiver_not_ready,
     [](const Input& in, Finding& finding) { return in.grade_errors(finding, in.count(finding, Topic::not_ready)); }},
    {Cause::loss,
     [](const Input& in, Finding& finding) {
       const double lost = in.count(finding, Topic::loss);
       // Discards include traffic that is not RDMA, so alone they must be many to be a warning.
       const double discards = in.count(finding, Topic::discard);
       const bool many = discards >= in.parameters.error_rate * std::max(to_seconds(finding.window_ns), 1.0);
       return in.grade_errors(finding, std::max(lost, many ? discards / kCriticalErrors : 0));
     }},
    {Cause::slow_receiver,
     [](const Input& in, Finding& finding) {
       const bool pausing = in.grade_pauses(finding, Signal::pause_tx_duration, Signal::pause_tx);
       if (in.count(finding, Topic::storm) == 0) return pausing;
       finding.severity = Severity::critical;
       return true;
     }},
    {Cause::pfc_victim,
     [](const Input& in, Finding& finding) {
       const bool paused = in.grade_pauses(finding, Signal::pause_rx_duration, Signal::pause_rx);
       finding.severity = Severity::warning;  // The fault is elsewhere.
       // A port that CNPs hold back too is no bystander.
       const double cnps = threshold::cnps(in.parameters, threshold::line_bps(in.port)).rate;
       if (!in.port.has(Signal::cnp_handled)) finding.candidates = {Cause::pfc_victim, Cause::sender_throttled};
       return paused &&
              in.totals[Signal::cnp_handled].per_second() + in.totals[Signal::cnp_ignored].per_second() < cnps;
     }},
});

}  // namespace

std::vector<Finding> conditions_of(const PortInfo& port, const PerSignal<Total>& totals, const Parameters& parameters) {
  std::vector<Finding> findings;
  for (const Condition& condition : kConditions) {
    Finding finding{.kind = condition.kind, .ports = {port.id}};
    if (condition.holds({port, totals, parameters}, finding)) findings.push_back(std::move(finding));
  }
  return findings;
}

bool may_still_be_down(const Finding& finding, const PortInfo& port, const PerSignal<Total>& totals) {
  return finding.kind == Cause::link_flap && finding.severity != Severity::critical &&
         port.last_ns - totals[Signal::link_down].moved.end_ns < kTimeToLearnState;
}

}  // namespace rdmascope::analysis

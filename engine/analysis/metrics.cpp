#include "engine/analysis/metrics.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace rdmascope::analysis {
namespace {

using Ports = std::span<const PortSummary>;

std::optional<double> quotient(double amount, double of) { return of > 0 ? std::optional(amount / of) : std::nullopt; }

/// A counter of the whole link is counted at the port that owns it, and not again at each of its VFs.
bool counts_own(const PortSummary& port, Signal signal) {
  return port.info.owns(signal) && port.totals[signal].value().has_value();
}

std::optional<double> step_seconds(const Report& report, Nanos median) {
  return !report.job.steps.empty() && median > 0 ? std::optional(to_seconds(median)) : std::nullopt;
}

std::optional<double> latest_start(const Report& report, Ports ports) {
  std::optional<double> latest;
  for (const PortSummary& port : ports) {
    const steps::Standing& standing = report.job.ports.at(port.info.id);
    if (standing.role != steps::Standing::Role::compared) continue;
    latest = std::max(latest.value_or(0), to_seconds(standing.start_lag_ns));
  }
  return latest;
}

std::optional<double> rate_while_busy(Ports ports) {
  double weighted = 0;
  double bytes = 0;
  for (const PortSummary& port : ports) {
    // The rate of sending is the port's own doing. But one that mostly receives sends only acknowledgements.
    const bool receives = port.rx && (!port.tx || port.rx->bytes > 2 * port.tx->bytes);
    const std::optional<TrafficSummary>& traffic = receives ? port.rx : port.tx;
    if (!traffic || traffic->busy_bps == 0) continue;
    weighted += traffic->busy_bps * traffic->bytes;
    bytes += traffic->bytes;
  }
  return quotient(weighted, bytes);
}

/// Each pair is a count, and the bytes that it goes with.
std::optional<double> for_each_gigabyte(Ports ports, std::initializer_list<std::pair<Signal, Signal>> pairs) {
  double count = 0;
  double gigabytes = 0;
  for (const PortSummary& port : ports) {
    for (const auto& [events, bytes] : pairs) {
      if (!port.totals[events].value() || !port.totals[bytes].value()) continue;
      count += port.totals[events].amount;
      gigabytes += port.totals[bytes].amount / 1e9;
    }
  }
  return quotient(count, gigabytes);
}

std::optional<double> share_in_pauses(Ports ports) {
  double shares = 0;
  double measured = 0;
  for (const PortSummary& port : ports) {
    bool has_one = false;
    for (const Signal signal : {Signal::pause_rx_duration, Signal::pause_tx_duration}) {
      if (!port.info.owns(signal) || port.totals[signal].known_ns == 0) continue;
      shares += port.totals[signal].per_second();
      has_one = true;
    }
    measured += has_one ? 1 : 0;
  }
  return quotient(shares, measured);
}

std::optional<double> errors_of(Ports ports) {
  std::optional<double> count;
  for (const PortSummary& port : ports) {
    for (const SignalDef& def : kSignals) {
      if (def.is_error() && counts_own(port, def.signal)) count = count.value_or(0) + port.totals[def.signal].amount;
    }
  }
  return count;
}

}  // namespace

std::optional<double> measure(Metric metric, const Report& report, Ports ports) {
  using enum Signal;
  switch (metric) {
    case Metric::step_time:
      return step_seconds(report, report.job.step_time_ns);
    case Metric::step_period:
      return step_seconds(report, report.job.step_period_ns);
    case Metric::start_lag:
      return latest_start(report, ports);
    case Metric::busy_rate:
      return rate_while_busy(ports);
    case Metric::cnp_per_gb:
      return for_each_gigabyte(ports, {{cnp_sent, rx_bytes}, {cnp_handled, tx_bytes}});
    case Metric::marks_per_gb:
      return for_each_gigabyte(ports, {{ecn_marked_rx, rx_bytes}});
    case Metric::pause_time:
      return share_in_pauses(ports);
    case Metric::errors:
      return errors_of(ports);
  }
  return std::nullopt;
}

double error_seconds(Ports ports) {
  double seconds = 0;
  for (const PortSummary& port : ports) seconds += errors_of({&port, 1}) ? to_seconds(port.info.span_ns()) : 0;
  return seconds;
}

}  // namespace rdmascope::analysis

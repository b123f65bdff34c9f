#pragma once

#include "engine/base/nanos.h"

namespace rdmascope::analysis {

/// What a user with real hardware may need to tune. Shares are from 0 to 1, and rates are a second.
struct Parameters {
  /// A flow recovers from a cut in about a millisecond, so it takes a few CNPs in each to hold it down. Above 200 Gb/s
  /// this and `mark_rate` grow with the line rate, since a faster link carries more flows. On a port whose traffic has
  /// come with hardly a stray CNP or mark, a fifth of these rates will do.
  double cnp_rate = 2500;
  /// A NIC sends one CNP for several marks.
  double mark_rate = 12'500;
  /// Time paused is throughput lost.
  double pause_share = 0.01;
  /// Lower than `pause_share`, since the length of a PortXmitWait tick has not been checked on hardware.
  double credit_wait_share = 0.0025;
  /// Rarer errors make no episode. They are still a finding.
  double error_rate = 10;
  /// 10 events are three standard deviations of their own count, so chance does not make them.
  double min_events = 10;
  /// One lost packet may draw a few NAKs, and one stray error is no trend.
  double min_errors = 3;
  /// The time in which DCQCN recovers: bursts that are closer are one episode.
  Nanos merge_gap = kMillisecond;
  /// DCQCN's sawtooth: bursts this close are one episode if the traffic did not recover between them.
  Nanos sawtooth_gap = 20 * kMillisecond;
  /// Byte counters leave out framing, which is 14% of a full link at packets of 512 bytes.
  double full_load = 0.86;
  /// DCQCN empties a queue in a few hundred microseconds. In longer samples a full link may not show.
  Nanos fine_period = 350 * kMicrosecond;
  /// Two senders may as well collide inside the fabric.
  double incast_senders = 3;
  /// Under random load, ports differ by about a factor of two.
  double outlier_factor = 3;
  /// A switch marks in proportion to its queue, so fewer marked packets mean a queue that is nearly empty.
  double light_marks = 0.01;
  /// Of the time. What takes less does not show in a job's run time.
  double warning_share = 0.001;
  /// Of the time. Pausing for this long spreads through the fabric.
  double critical_share = 0.1;
  /// Of a port's time in a step. In healthy collectives, ports start and end up to about this far apart.
  double straggler_lag = 0.1;
  /// Of the job's time. A straggler that costs less is within the spread of most jobs' runs.
  double straggler_cost = 0.01;
  /// Kept for each port to find steps in, at 40 bytes each.
  double max_bursts = 2048;
  /// Before FEC. About the most that RS(528,514) can mend, and a fifth of what RS(544,514) can.
  double bit_error_rate = 5e-5;

  bool operator==(const Parameters&) const = default;
};

}  // namespace rdmascope::analysis

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/rate/interval.h"

namespace rdmascope::steps {

/// A port sends data while it is above this share of its peak. ACKs for traffic that it receives stay below.
inline constexpr double kDataShare = 0.05;

/// A time in which a port sent data without a break. Its edges are placed within their samples.
struct Burst {
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  float bytes = 0;
  float peak = 0;        ///< Bytes a second, in its fastest sample.
  float tail_ns = 0;     ///< For how long ACKs or throttled flows trickled on after its end.
  float trickle_ns = 0;  ///< Likewise, counting trickles that came after a silence.
  float sample_ns = 0;   ///< The longer of the samples at its edges.
};

struct Window {
  Nanos start_ns = 0;
  Nanos end_ns = 0;

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
};

/// When one port sent. Both lists are in order.
struct SendLog {
  std::vector<Burst> bursts;
  std::vector<Window> observed;
  bool sampled = false;  ///< Parts of the time were left out to bound the memory.
};

/// Makes a SendLog of a port's tx_bytes, in one pass. Past `most_bursts` it first joins bursts across the shortest
/// gaps, and then keeps only windows of time. Those are aligned to Unix time, so that all hosts keep the same ones.
class SendLogger {
 public:
  /// `rate_bps` is the line rate, or 0.
  void add(std::span<const rate::Interval> intervals, std::uint64_t rate_bps, std::size_t most_bursts);
  [[nodiscard]] SendLog log() const;

 private:
  enum class Level : std::uint8_t { idle, trickle, data };

  /// Consecutive samples of one level.
  struct Run {
    Level level = Level::idle;
    std::size_t samples = 0;
    rate::Interval first;
    rate::Interval last;
    double second_rate = 0;
    double rate_before_last = 0;
    double bytes = 0;
    double peak = 0;
  };

  [[nodiscard]] bool is_observed(const rate::Interval& interval, double rate) const noexcept;
  void observe(const rate::Interval& interval);
  void end_run(Level next);
  void add_burst();
  void add_tail();
  void shrink(std::size_t most_bursts);
  void join_bursts(std::size_t target);
  void drop_outside_windows();

  SendLog log_;
  Run run_;
  double peak_ = 0;
  double last_rate_ = 0;
  Nanos sample_ns_ = 0;
  Nanos shortest_gap_ = 0;  ///< Bursts that are closer are joined.
  Nanos window_ns_ = 0;     ///< Once the log is sampled, it keeps this much of every `stride_ns_`.
  Nanos stride_ns_ = 0;
};

}  // namespace rdmascope::steps

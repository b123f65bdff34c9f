#pragma once

#include <cstdint>
#include <optional>

#include "engine/analysis/report.h"

/// Which signals mean trouble, and how much of each it takes. doc/analysis.md gives the reason for every number.
namespace rdmascope::analysis {

enum class Symptom : std::uint8_t { marked, pausing, throttled, ignored, paused, starved, not_ready, loss, dip };
inline constexpr std::size_t kSymptomCount = 9;

/// In the signal's unit, and that a second.
struct Thresholds {
  double floor;    ///< Below this rate it does no harm.
  double faint;    ///< Below this rate it is background if it began with the traffic.
  double ceiling;  ///< Above this rate it is never taken for background.
  double least;    ///< The smallest amount that makes an episode.
  double grain;    ///< One event.
};

struct Watch {
  Signal signal;
  Symptom symptom;
  Direction direction;
};

inline constexpr auto kWatches = std::to_array<Watch>({
    {Signal::ecn_marked_rx, Symptom::marked, Direction::rx},
    {Signal::cnp_sent, Symptom::marked, Direction::rx},
    {Signal::pause_tx, Symptom::pausing, Direction::rx},
    {Signal::pause_tx_duration, Symptom::pausing, Direction::rx},
    {Signal::cnp_handled, Symptom::throttled, Direction::tx},
    {Signal::cnp_ignored, Symptom::ignored, Direction::tx},
    {Signal::pause_rx, Symptom::paused, Direction::tx},
    {Signal::pause_rx_duration, Symptom::paused, Direction::tx},
    {Signal::xmit_wait, Symptom::starved, Direction::tx},
    {Signal::out_of_buffer, Symptom::not_ready, Direction::rx},
    {Signal::rnr_nak_rx, Symptom::not_ready, Direction::tx},
    {Signal::out_of_sequence, Symptom::loss, Direction::rx},
    {Signal::rx_discard, Symptom::loss, Direction::rx},
    {Signal::seq_nak_rx, Symptom::loss, Direction::tx},
    {Signal::implied_nak, Symptom::loss, Direction::tx},
    {Signal::ack_timeout, Symptom::loss, Direction::tx},
    {Signal::retransmit, Symptom::loss, Direction::tx},
    {Signal::tx_discard, Symptom::loss, Direction::tx},
});

/// Errors show at both ends of a connection, so one disturbance can raise those of both directions at one port.
[[nodiscard]] constexpr bool is_error(Symptom symptom) {
  return symptom == Symptom::not_ready || symptom == Symptom::loss;
}

/// `rate_bps` is 0 if unknown.
[[nodiscard]] Thresholds thresholds_for(Signal signal, std::uint64_t rate_bps);

/// A lull this short never ends an episode: DCQCN's fast recovery takes about as long.
inline constexpr Nanos kShortLull = kMillisecond;
/// A lull up to this long is bridged unless the traffic went back to what it was.
inline constexpr Nanos kSawtoothLull = 3 * kMillisecond;
/// A lull up to this long is bridged if the traffic stayed as it was in the episode.
inline constexpr Nanos kLongestLull = 20 * kMillisecond;

/// A port that receives this share of its line rate while marks arrive is itself the bottleneck.
inline constexpr double kNearLineRate = 0.75;
/// From this share of a rate on, traffic counts as being at that rate.
inline constexpr double kFullRate = 0.9;
/// Below this share of a rate, the application has stopped sending.
inline constexpr double kIdle = 0.02;

/// A stretch of time in which one signal stood out.
struct Spell {
  Watch watch{};
  Nanos start_ns = 0;
  Nanos end_ns = 0;
  Nanos resolution_ns = 0;
  double amount = 0;
  double background = 0;      ///< The signal's rate a second before it.
  std::uint64_t samples = 0;  ///< In which the signal grew.
  bool significant = false;   ///< Enough for an episode by itself.
  bool open = false;

  [[nodiscard]] Nanos length() const noexcept { return end_ns - start_ns; }
  [[nodiscard]] double rate() const noexcept { return amount / to_seconds(length()); }
};

}  // namespace rdmascope::analysis

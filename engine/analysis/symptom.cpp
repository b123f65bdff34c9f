#include "engine/analysis/symptom.h"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

constexpr double kAssumedBps = 100e9;
constexpr double kLargestPacketBits = 4096 * 8;
constexpr double kLongestPauseBits = 65535.0 * 512;

}  // namespace

Thresholds thresholds_for(Signal signal, std::uint64_t rate_bps) {
  const double bps = rate_bps == 0 ? kAssumedBps : static_cast<double>(rate_bps);
  const double packets = bps / kLargestPacketBits;
  const double endless_pause = bps / kLongestPauseBits;
  switch (signal) {
    case Signal::ecn_marked_rx:
      return {.floor = packets / 1000, .faint = packets / 400, .ceiling = packets / 100, .least = 10, .grain = 1};
    case Signal::cnp_sent:
    case Signal::cnp_handled:
    case Signal::cnp_ignored:
      return {.floor = 500, .faint = 2500, .ceiling = std::max(10e3, packets / 300), .least = 10, .grain = 1};
    case Signal::pause_tx:
    case Signal::pause_rx:
      return {
          .floor = endless_pause / 20, .faint = endless_pause / 10, .ceiling = endless_pause, .least = 4, .grain = 1};
    case Signal::pause_tx_duration:
    case Signal::pause_rx_duration:
      return {.floor = 0.01, .faint = 0.02, .ceiling = 0.05, .least = 200e-6, .grain = 10e-6};
    case Signal::xmit_wait:
      return {.floor = 10e3, .faint = 250e3, .ceiling = 2.5e6, .least = 1000, .grain = 10};
    case Signal::rx_discard:
    case Signal::tx_discard:
      return {.floor = 100, .faint = 100, .ceiling = 10e3, .least = 10, .grain = 1};
    default:
      return {.floor = 10, .faint = 10, .ceiling = 1000, .least = 3, .grain = 1};
  }
}

}  // namespace rdmascope::analysis

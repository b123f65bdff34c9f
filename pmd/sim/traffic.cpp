#include "pmd/sim/traffic.h"

#include <algorithm>

namespace rdmascope::pmd::sim {
namespace {

constexpr Nanos kCycle = 100 * kMillisecond;
constexpr Nanos kBurstStart = 10 * kMillisecond;
constexpr Nanos kBurstLength = 4 * kMillisecond;
constexpr std::uint64_t kDataPacketBytes = 4140;
constexpr std::uint64_t kAckBytes = 48;
constexpr std::uint64_t kPacketsForEachAck = 16;

}  // namespace

Totals totals_at(unsigned nic, Nanos elapsed) noexcept {
  const Nanos burst =
      elapsed / kCycle * kBurstLength + std::clamp<Nanos>(elapsed % kCycle - kBurstStart, 0, kBurstLength);
  const auto count = [&](std::uint64_t calm_per_ms, std::uint64_t burst_per_ms) {
    return ((elapsed - burst) / 100 * calm_per_ms + burst / 100 * burst_per_ms) / (kMillisecond / 100);
  };
  const std::uint64_t data = nic == 0 ? count(1200, 2900) : count(1200, 360);
  const std::uint64_t acks = data / kPacketsForEachAck;
  if (nic == 0) {
    return {.rx_bytes = data * kDataPacketBytes,
            .tx_bytes = acks * kAckBytes,
            .rx_packets = data,
            .tx_packets = acks,
            .ecn_marked = count(0, 900),
            .cnp_sent = count(0, 160)};
  }
  return {.rx_bytes = acks * kAckBytes,
          .tx_bytes = data * kDataPacketBytes,
          .rx_packets = acks,
          .tx_packets = data,
          .cnp_handled = count(0, 20),
          .pauses_received = count(0, 5)};
}

}  // namespace rdmascope::pmd::sim

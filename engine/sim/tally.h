#pragma once

#include <array>
#include <cstdint>

#include "engine/base/nanos.h"

namespace rdmascope::sim {

/// What the model counts at a port. Every counter of a simulated NIC is a multiple of one of these.
enum Quantity : std::uint8_t {
  kTxPackets,
  kRxPackets,
  kMarkedPackets,
  kCnpsSent,
  kCnpsHandled,
  kCnpsIgnored,
  kPausesSent,
  kPausesReceived,
  kMicrosecondsPausing,
  kMicrosecondsPaused,
  kOutOfBuffer,
  kRnrNaks,
  kOutOfSequence,
  kSequenceNaks,
  kAckTimeouts,
  kWaitTicks,
  kDamagedPackets,
  kQuantities,
};

/// Fractions are things under way; a counter shows the whole part.
using Tally = std::array<double, kQuantities>;

/// Every packet is full: 1024 bytes of payload, and headers.
inline constexpr std::uint32_t kPacketBytes = 1088;
/// A tick of PortXmitWait stands for this many bytes that were not sent.
inline constexpr double kBytesInWaitTick = 8;

}  // namespace rdmascope::sim

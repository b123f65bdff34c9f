#include "engine/model/counter.h"

#include <algorithm>
#include <array>

namespace rdmascope {
namespace {

constexpr double kFastestLinkBps = 800e9;
// Software providers report 2.5 Gb/s whatever they carry, and a link that is down reports a default.
constexpr double kSlowestBelievedBps = 25e9;
// A minimal Ethernet frame with its preamble and gap. InfiniBand's smallest packets fit in the allowance for bonds.
constexpr double kSmallestPacketBytes = 84;

}  // namespace

std::string_view to_string(Unit unit) {
  static constexpr std::array kNames{"unknown", "events", "bytes", "packets", "seconds", "ticks", "percent", "flows"};
  return kNames.at(static_cast<std::size_t>(unit));
}

std::string_view to_string(Behaviour behaviour) {
  static constexpr std::array kNames{"wraps", "saturates", "clears_on_read", "gauge"};
  return kNames.at(static_cast<std::size_t>(behaviour));
}

double max_per_second(const Counter& counter, std::uint64_t rate_bps) {
  const double bps = rate_bps == 0 ? kFastestLinkBps : std::max(static_cast<double>(rate_bps), kSlowestBelievedBps);
  switch (counter.unit) {
    case Unit::packets:
    case Unit::events:
      return bps / 8 / kSmallestPacketBytes / counter.scale.factor();
    case Unit::seconds:
      return 1 / counter.scale.factor();
    default:  // Nothing on a port ticks faster than its bytes.
      return bps / 8 / counter.scale.factor();
  }
}

}  // namespace rdmascope

#include "engine/owners/psn.h"

namespace rdmascope::owners {
namespace {

// A READ's request takes all its PSNs at once, before the port has counted the packets that answer it.
constexpr std::uint64_t kMostAheadOfPort = 4096;
// Only packets in flight are sent again: 4 GiB of them, at the largest MTU.
constexpr std::uint64_t kLongestRewind = std::uint64_t{1} << 20;

}  // namespace

PsnStep step_between(std::uint32_t earlier, std::uint32_t later, Way way, PacketBound bound) {
  using enum PsnStep::Kind;
  const std::uint64_t forward = (later - earlier) % kPsnRange;
  if (forward == 0) return {};
  if (way == Way::send && forward >= kPsnRange / 2) {
    if (bound.unexplained >= forward) return {may_have_wrapped};  // Or it went back: count neither.
    return {kPsnRange - forward <= kLongestRewind ? rewound : restarted};
  }
  if (forward > bound.all + kMostAheadOfPort) return {restarted};
  return {bound.unexplained >= forward + kPsnRange ? may_have_wrapped : exact, forward};
}

}  // namespace rdmascope::owners

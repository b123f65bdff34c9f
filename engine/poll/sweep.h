#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "engine/poll/clock.h"
#include "engine/poll/stream.h"

namespace rdmascope::poll {

struct Sweep {
  Nanos now = 0;   ///< When the last step began, or the sweep if there was none.
  Nanos next = 0;  ///< When the next stream falls due.
  bool stepped = false;
  Stream* awaited = nullptr;  ///< One whose request is out.
};

/// Steps each stream that is due or in flight, once.
inline Sweep sweep(std::span<const std::shared_ptr<Stream>> streams, const LocalClock& clock) noexcept {
  constexpr Nanos kIdle = 3600 * kSecond;
  constexpr std::size_t kFitInCache = 8;
  Sweep result{.now = clock.now()};
  result.next = result.now + kIdle;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    Stream& stream = *streams[i];
    if (stream.due() <= result.now || stream.in_flight()) {
      // In two stages, since a stream has to arrive before it can say where its arrays are.
      if (streams.size() > kFitInCache) {
        if (i + 2 < streams.size()) streams[i + 2]->prefetch_self();
        if (i + 1 < streams.size()) streams[i + 1]->prefetch_frame();
      }
      if (result.stepped) result.now = clock.now();
      stream.step(clock, result.now);
      result.stepped = true;
    }
    if (stream.in_flight()) {
      result.awaited = &stream;
    } else {
      result.next = std::min(result.next, stream.due());
    }
  }
  return result;
}

}  // namespace rdmascope::poll

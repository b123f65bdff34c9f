#include <fcntl.h>
#include <sys/timex.h>
#include <unistd.h>

#include <array>

#include "engine/base/fd.h"
#include "engine/base/host.h"
#include "engine/base/text.h"
#include "engine/capture/contents.h"

namespace rdmascope::capture {

HostClock read_host_clock() {
  HostClock clock{.host = host_name()};
  std::array<char, 256> text{};
  const Fd source(::open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC));
  const ssize_t length = source ? ::read(source.get(), text.data(), text.size()) : 0;
  if (length > 0) clock.source = trim({text.data(), static_cast<std::size_t>(length)});

  timex state{};  // With no mode bits it only reads.
  const int result = ::adjtimex(&state);
  clock.synchronised = result >= 0 && result != TIME_ERROR && (state.status & STA_UNSYNC) == 0;
  if (clock.synchronised) {
    clock.estimated_error_ns = state.esterror * kMicrosecond;
    clock.max_error_ns = state.maxerror * kMicrosecond;
  }
  return clock;
}

}  // namespace rdmascope::capture

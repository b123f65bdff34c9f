#pragma once

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>

#include "engine/base/error.h"
#include "engine/base/nanos.h"

namespace rdmascope {

enum class Outcome : std::uint8_t {
  complete,  ///< Every value was read.
  partial,   ///< Some were not: their errors are set.
  failed,    ///< None was. The engine backs off, and in time tries the other sources.
  gone,      ///< None was, and this driver will never work again. The engine surveys the device anew.
  queued,    ///< The request waits for its turn. The engine calls wait(), then read() again.
  pending,   ///< The request is on its way. Likewise, but the frame's time has started.
};

/// How sysfs and netlink report that firmware refused a command. The kernel logs each such refusal, so the waits
/// between tries double up to an hour.
[[nodiscard]] constexpr bool is_refusal(int error) { return error == EINVAL || error == EOPNOTSUPP || error == EIO; }
inline constexpr Nanos kLongestRefusalBackoff = 3600 * kSecond;

/// Fits in one register.
struct ReadResult {
  Outcome outcome = Outcome::complete;
  bool reset : 1 = false;     ///< The device says that its counters restarted since the last good read.
  bool outdated : 1 = false;  ///< The source's set of counters has changed. The engine surveys the device anew.
  std::uint16_t error = 0;    ///< An errno, with `failed` and `gone`.
  std::uint32_t detail = 0;   ///< The driver's own, for explain().
};

/// Reads the counters that it was opened with, in that order. Opening one may allocate and throw. Reading allocates
/// nothing, takes no lock and logs nothing. One source's drivers for one device are all read by one thread at a time,
/// unless they never block; but one may be opened, tried or destroyed on another thread while its fellows are read.
class Driver {
 public:
  virtual ~Driver() = default;

  /// Stores one raw value a counter. Bits above a wrapping counter's width may be set only if they are counts, as in a
  /// kernel's sum of several: a total starts at the whole first reading. For a value that it cannot read it stores an
  /// errno in `errors`, which is all zero on entry.
  [[nodiscard]] virtual ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept = 0;

  /// For drivers that return `queued` or `pending`: blocks until a request of this driver or of its fellows has made
  /// progress, or until `deadline` on the monotonic clock.
  virtual void wait(Nanos /*deadline*/) noexcept {}

  /// A failed read in words, with the remedy. Called from another thread.
  [[nodiscard]] virtual std::string explain(ReadResult failure) const { return errno_text(failure.error); }
};

}  // namespace rdmascope

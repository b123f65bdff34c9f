#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/nanos.h"

namespace rdmascope::export_ {

/// What it takes to add events to someone's trace-event JSON without changing a byte of it.
struct TraceOutline {
  std::string path;
  std::optional<Nanos> base_ns;  ///< Its baseTimeNanoseconds. Without one, its times are taken for Unix time.
  std::uint64_t events_end = 0;  ///< The offset of the bracket that closes its events, once unzipped.
  std::uint64_t events = 0;
  std::vector<std::uint64_t> empty_values;  ///< The offsets at which a key has no value, as some profilers write.
  std::uint32_t highest_pid = 0;            ///< Of those below 2^30.
  /// The times of its events, on its own clock. Metadata events don't count.
  std::optional<double> first_us;
  std::optional<double> last_us;
};

/// Reads a trace of any size, plain or gzipped, in bounded memory. It checks only the structure, since profilers write
/// what a JSON library refuses: stray bytes in strings, and keys with no value. Throws an Error.
[[nodiscard]] TraceOutline outline_trace(const std::string& path);

}  // namespace rdmascope::export_

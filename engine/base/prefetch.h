#pragma once

#include <cstddef>

namespace rdmascope {

inline constexpr std::size_t kPrefetchStep = 64;

/// Starts to bring `bytes` from `start` on into the cache.
inline void prefetch(const void* start, std::size_t bytes = 1) noexcept {
  for (std::size_t offset = 0; offset < bytes; offset += kPrefetchStep) {
    __builtin_prefetch(static_cast<const char*>(start) + offset);
  }
}

/// Likewise, and takes them from other cores.
inline void prefetch_to_write(const void* start, std::size_t bytes) noexcept {
  for (std::size_t offset = 0; offset < bytes; offset += kPrefetchStep) {
    const char* const line = static_cast<const char*>(start) + offset;
#if defined(__x86_64__)
    // A compiler emits it only with -mprfchw, though the CPUs that lack it take it for a no-op.
    asm volatile("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

}  // namespace rdmascope

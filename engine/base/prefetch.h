#pragma once

#include <cstddef>

namespace rdmascope {

/// Starts to bring `bytes` from `start` on into the cache.
inline void prefetch(const void* start, std::size_t bytes = 1) noexcept {
  constexpr std::size_t kLine = 64;
  for (std::size_t offset = 0; offset < bytes; offset += kLine) {
    __builtin_prefetch(static_cast<const char*>(start) + offset);
  }
}

}  // namespace rdmascope

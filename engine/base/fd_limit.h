#pragma once

#include <sys/resource.h>

namespace rdmascope {

/// Raises the soft limit on open files, usually 1024, to the hard one.
inline void raise_descriptor_limit() noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace rdmascope

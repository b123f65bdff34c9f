#pragma once

#include <cerrno>
#include <cstdio>
#include <string_view>

#include "engine/base/error.h"

namespace rdmascope::cli {

/// False if the reader of a pipe has gone, as after `| head`, or was given up on at a stop. Throws an Error if anything
/// else was lost since the last call.
inline bool flush_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return true;
  if (errno != EPIPE && errno != EINTR) throw Error("cannot write the output: " + errno_text(errno));
  std::clearerr(stdout);
  return false;
}

/// Writes and flushes.
inline bool print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  return flush_output();
}

}  // namespace rdmascope::cli

#pragma once

#include "apps/cli/arguments.h"
#include "apps/top/columns.h"

namespace rdmascope::top {

struct Options {
  Nanos interval_ns = kSecond;
  const Column* sort = nullptr;
  bool plain = false;
  analysis::Parameters parameters;
};

/// Shows the session that `arguments` ask for until it is over: on the screen if there is one, else as lines.
void watch(const cli::Arguments& arguments, const Options& options);

}  // namespace rdmascope::top

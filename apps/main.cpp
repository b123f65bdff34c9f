#include <cstdio>
#include <cstdlib>
#include <exception>

#include "apps/cli/config.h"
#include "apps/cli/parser.h"
#include "apps/commands/commands.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/thread.h"

namespace rdmascope {
namespace {

int run(int argc, char** argv) {
  try {
    const auto known = commands::all();
    auto invocation = cli::parse_command_line(known, argc, argv);
    if (invocation) cli::apply_config(*invocation->command, known, invocation->arguments);
    const int status = invocation ? invocation->command->run(invocation->arguments) : 0;
    if (std::fflush(stdout) != 0 && errno != EPIPE) throw Error("cannot write the output: " + errno_text(errno));
    return status;
  } catch (const std::exception& error) {
    log::redirect({});
    log::info(error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

/// Threads that were told to stop need a moment to clean up. One that is stuck in a device never will.
bool threads_ended() {
  const Nanos deadline = monotonic_now() + 200 * kMillisecond;
  while (spawned_threads_remain() && monotonic_now() < deadline) sleep_for(200 * kMicrosecond);
  return !spawned_threads_remain();
}

}  // namespace
}  // namespace rdmascope

int main(int argc, char** argv) {
  const int status = rdmascope::run(argc, argv);
  if (rdmascope::threads_ended()) return status;
  std::fflush(nullptr);
  std::_Exit(status);
}

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>

#include "apps/cli/config.h"
#include "apps/cli/output.h"
#include "apps/cli/parser.h"
#include "apps/cli/signals.h"
#include "apps/commands/commands.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/thread.h"

namespace rdmascope {
namespace {

/// Else the next file to be opened, be it a capture or a device, would take the number and get what is printed. Writes
/// to them go on failing.
void occupy_closed_standard_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

int run_command(const cli::Command& command, const cli::Arguments& arguments) try {
  return command.run(arguments);
} catch (const UsageError& error) {
  const std::string line = arguments.line_of(error);
  if (line.empty()) throw;
  throw UsageError(line + ": " + error.what());
}

int run(int argc, char** argv) try {
  cli::catch_event_signal();
  occupy_closed_standard_streams();
  const auto known = commands::all();
  auto invocation = cli::parse_command_line(known, argc, argv);
  if (invocation) cli::apply_config(*invocation->command, known, invocation->arguments);
  const int status = invocation ? run_command(*invocation->command, invocation->arguments) : 0;
  cli::flush_output();
  return status;
} catch (const std::exception& error) {
  log::redirect({});
  log::info(error.what());
  return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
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

#include <cstdio>
#include <exception>

#include "apps/cli/parser.h"
#include "apps/commands/commands.h"
#include "engine/base/error.h"
#include "engine/base/log.h"

int main(int argc, char** argv) {
  using namespace rdmascope;
  try {
    const auto known = commands::all();
    const auto invocation = cli::parse_command_line(known, argc, argv);
    const int status = invocation ? invocation->command->run(invocation->arguments) : 0;
    if (std::fflush(stdout) != 0 && errno != EPIPE) throw Error("cannot write the output: " + errno_text(errno));
    return status;
  } catch (const std::exception& error) {
    log::redirect({});
    log::info(error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

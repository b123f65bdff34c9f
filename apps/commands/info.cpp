#include "apps/cli/output.h"
#include "apps/commands/commands.h"
#include "apps/info/summary.h"
#include "engine/capture/paths.h"

namespace rdmascope::commands {
namespace {

int show_info(const cli::Arguments& arguments) {
  const info::Summary summary = info::summarise(capture::expand_paths(arguments.all("FILE")));
  cli::print(arguments.has("json") ? info::to_json(summary) : info::to_text(summary));
  return 0;
}

}  // namespace

cli::Command info_command() {
  return {.name = "info",
          .summary = "Show what captures hold: hosts, ports, times, triggers and the NICs' settings",
          .examples = {"rdmascope info incident.rsc", "rdmascope info /var/lib/rdmascope --json"},
          .options = {{"json", "", "Print one JSON object instead of text"}},
          .operands = {{"FILE", "A capture, a CSV file or a directory of them; - for standard input", true, true}},
          .run = show_info};
}

}  // namespace rdmascope::commands

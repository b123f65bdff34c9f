#include "apps/commands/commands.h"

namespace rdmascope::commands {

std::vector<cli::Command> all() {
  return {
      list_command(),     check_command(),   doctor_command(), run_command(),    dump_command(),    pma_command(),
      counters_command(), top_command(),     who_command(),    record_command(), trigger_command(), info_command(),
      analyze_command(),  compare_command(), export_command(), serve_command(),  events_command(),  simulate_command(),
  };
}

}  // namespace rdmascope::commands

#include "apps/cli/output.h"
#include "apps/cli/readiness.h"
#include "apps/cli/session.h"
#include "apps/commands/commands.h"
#include "apps/events/event_log.h"
#include "apps/explain/parameters.h"
#include "engine/base/counted.h"
#include "engine/base/log.h"

namespace rdmascope::commands {
namespace {

int print_events(const cli::Arguments& arguments) {
  using Only = events::EventLog::Only;
  const std::optional<std::string> only = arguments.choice("only", {"episodes", "findings"});
  events::EventLog log(explain::parameters_from(arguments), !only                ? Only::anything
                                                            : only == "episodes" ? Only::episodes
                                                                                 : Only::findings);
  cli::Session session(arguments, cli::Session::Purpose::watch);
  if (session.feed().engine_running()) session.outlive_engine();
  log::info("watching " + counted(session.feed().streams().size(), "stream"));
  cli::notify_ready();
  while (session.pump(log.sink())) {
    log.tick(monotonic_now());
    if (const std::string lines = log.take_lines(); !lines.empty() && !cli::print(lines)) return 0;
  }
  log.finish();
  cli::print(log.take_lines());
  return 0;
}

}  // namespace

cli::Command events_command() {
  return {.name = "events",
          .summary = "Print episodes and findings as they happen, one JSON object a line",
          .details =
              "An episode is printed when it has ended, and a finding when it begins, changes its severity or ends.\n"
              "Each line has time_ns, host, device, port, kind and type.",
          .examples = {"rdmascope events --only findings", "rdmascope events --demo"},
          .groups = cli::kLive,
          .options = {{"only", "episodes|findings", "Print only one of the two"},
                      cli::kWaitForEngineOption,
                      explain::kParameterOption},
          .run = print_events};
}

}  // namespace rdmascope::commands

#include "apps/commands/commands.h"
#include "apps/explain/parameters.h"
#include "apps/top/watch.h"

namespace rdmascope::commands {
namespace {

int show_top(const cli::Arguments& arguments) {
  top::Options options{.plain = arguments.has("plain"), .parameters = explain::parameters_from(arguments)};
  options.interval_ns = arguments.duration("interval", 100 * kMillisecond).value_or(options.interval_ns);
  if (options.interval_ns > 60 * kSecond) throw UsageError("interval", "", "--interval: give at most 60s");
  std::vector<std::string> names{"port"};
  for (const top::Column& column : top::columns()) names.emplace_back(column.name);
  const std::string sort = arguments.choice("sort", names).value_or("port");
  for (const top::Column& column : top::columns()) {
    if (column.name == sort) options.sort = &column;
  }
  top::watch(arguments, options);
  return 0;
}

}  // namespace

cli::Command top_command() {
  return {.name = "top",
          .summary = "Watch every port's traffic, congestion and episodes live",
          .details = "Press ? for the keys and the columns. Into a pipe it prints a line for each port and interval.",
          .examples = {"rdmascope top", "rdmascope top --demo --scenario mixed",
                       "rdmascope top --sort marks --duration 10s > ports.log"},
          .groups = cli::kLive,
          .options = {{"interval", "D", "The time that each mean and peak covers, from 100ms to 60s (1s)", 'i'},
                      {"sort", "COLUMN",
                       "port, or the largest first of rx, tx, marks, cnp_out, cnp_in, pause_in and so on"},
                      {"plain", "", "Print lines, even on a terminal"},
                      explain::kParameterOption},
          .run = show_top};
}

}  // namespace rdmascope::commands

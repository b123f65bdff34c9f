#include <fmt/core.h>

#include "apps/cli/output.h"
#include "apps/commands/commands.h"
#include "apps/perfquery/layout.h"
#include "engine/base/log.h"

namespace rdmascope::commands {
namespace {

int pma(const cli::Arguments& arguments) {
  const auto name = perfquery::PortName::parse(*arguments.text("DEV/PORT"));
  cli::Arguments selecting = arguments;
  selecting.add("device", {name.device, "DEV/PORT"});
  if (name.lid && !arguments.has("ring") && !arguments.has("lid")) {
    selecting.add("lid", {fmt::format("{}:{}", *name.lid, name.port), "DEV/PORT"});
  }
  cli::Session session(selecting, cli::Session::Purpose::print);
  const perfquery::PortReading reading = perfquery::read_port(session, name);

  const bool extended = arguments.has("extended");
  cli::print(extended ? perfquery::port_counters_extended(reading) : perfquery::port_counters(reading));
  // In the wide layout a narrow counter at its maximum looks like any other number.
  for (std::size_t i = 0; extended && i < reading.flags.size(); ++i) {
    const Counter& counter = reading.schema.counters[i];
    const bool traffic = counter.role.ends_with("x_bytes") || counter.role.ends_with("x_packets");
    if (traffic && (reading.flags[i] & kSaturated) != 0) {
      log::warn(
          fmt::format("{} has only {} bits on this port, and has stopped at its maximum", counter.name, counter.bits));
    }
  }
  return 0;
}

}  // namespace

cli::Command pma_command() {
  return {.name = "pma",
          .summary = "Print a port's InfiniBand PortCounters as perfquery does, for RoCE ports too",
          .details =
              "Data counts in 4-byte words, and each field stops at its maximum. A field that the port has no\n"
              "counter for shows as N/A. Nothing is reset.",
          .examples = {"rdmascope pma mlx5_0/1", "rdmascope pma -x mlx5_0/12:3"},
          .groups = cli::kSources | cli::kRing,
          .options = {{"extended", "", "Print PortCountersExtended, whose fields have 64 bits", 'x'}},
          .operands = {{"DEV/PORT", "A port, such as mlx5_0/1; or DEV/LID:PORT for another node's, asked through DEV"}},
          .run = pma};
}

}  // namespace rdmascope::commands

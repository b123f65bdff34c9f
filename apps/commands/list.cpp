#include "apps/cli/output.h"
#include "apps/cli/settings.h"
#include "apps/commands/commands.h"
#include "apps/listing/listing.h"
#include "engine/base/log.h"
#include "pmd/backends.h"

namespace rdmascope::commands {
namespace {

int list(const cli::Arguments& arguments) {
  const pmd::Options options = cli::source_options_from(arguments);
  const Selection& selection = options.selection;
  const auto inventory = plan::take_inventory(pmd::make_backends(options), {selection}, plan::ProbeDepth::survey);
  const auto devices = listing::arrange(inventory, selection, options.sources);
  if (devices.empty()) log::info(plan::no_device_message(!selection.excluded.empty()));
  const auto detail = selection.counters.empty() ? listing::Detail::counts : listing::Detail::counters;
  cli::print(arguments.has("json") ? listing::to_json(devices) : listing::to_text(devices, detail));
  return 0;
}

}  // namespace

cli::Command list_command() {
  return {
      .name = "list",
      .summary = "Show devices and ports, and the sources and counters of each",
      .details = "With --counters it describes each counter that matches. It changes nothing.",
      .examples = {"rdmascope list", "rdmascope list --device mlx5_0 --counters '*'", "rdmascope list --demo --json"},
      .groups = cli::kSelection | cli::kSources,
      .options = {{"json", "", "Print an array of devices, with every counter described"}},
      .run = list};
}

}  // namespace rdmascope::commands

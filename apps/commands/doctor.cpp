#include <algorithm>

#include "apps/cli/output.h"
#include "apps/cli/settings.h"
#include "apps/commands/commands.h"
#include "apps/doctor/checkup.h"
#include "apps/doctor/render.h"
#include "pmd/backends.h"

namespace rdmascope::commands {
namespace {

int examine(const cli::Arguments& arguments) {
  const Nanos length = arguments.duration("duration").value_or(500 * kMillisecond);
  const pmd::Options options = cli::source_options_from(arguments);
  const auto findings = doctor::check_up(pmd::make_backends(options), cli::request_from(arguments), length);
  cli::print(arguments.has("json") ? doctor::as_json(findings) : doctor::as_text(findings));
  for (const doctor::DeviceFinding& device : findings) {
    for (const doctor::PortFinding& port : device.ports) {
      if (std::ranges::all_of(port.comparisons, &doctor::Comparison::agrees)) continue;
      throw Error("two sources disagree on " + port.name + "; leave the first out with --source, and please report it");
    }
  }
  return 0;
}

}  // namespace

cli::Command doctor_command() {
  return {.name = "doctor",
          .summary = "Check what each source can do, and how fast",
          .details =
              "Reads each source for --duration (500ms) and changes nothing. It shows the periods that 'run'\n"
              "would get from the budget. Under traffic it also measures the true refresh period, notices frozen\n"
              "counters, and compares the counters that two sources share: status 1 if they differ.",
          .examples = {"rdmascope doctor", "rdmascope doctor --device irdma0 --allow-unverified --duration 5s",
                       "rdmascope doctor --demo --json"},
          .groups = cli::kSelection | cli::kDuration | cli::kSources,
          .options = {{"json", "", "Print JSON"}, cli::kFirmwareShareOption},
          .run = examine};
}

}  // namespace rdmascope::commands

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "apps/cli/output.h"
#include "apps/cli/settings.h"
#include "apps/commands/commands.h"
#include "apps/doctor/checkup.h"
#include "apps/doctor/render.h"
#include "apps/doctor/report.h"
#include "apps/report/destination.h"
#include "engine/base/log.h"
#include "engine/capture/file.h"
#include "engine/capture/paths.h"
#include "engine/plan/scan.h"
#include "pmd/backends.h"

namespace rdmascope::commands {
namespace {

/// Refuses a destination now, since the measurement can be long.
std::optional<std::string> report_path_from(const cli::Arguments& arguments) {
  const std::optional<std::string> path = arguments.text("report");
  if (path == "-" && arguments.has("json")) {
    throw UsageError("report", "-", "--report - and --json cannot share standard output");
  }
  if (!path || capture::is_stream(*path)) return path;
  if (capture::is_directory(*path)) throw UsageError(*path + " is a directory; give --report the name of a file");
  capture::check_vacant(*path, arguments.has("force") ? capture::Existing::replace : capture::Existing::refuse);
  if (::access(capture::directory_of(*path).c_str(), W_OK) != 0) {
    throw Error("cannot create " + *path + ": " + errno_text(errno) + "; give --report a name in another directory");
  }
  return path;
}

int examine(const cli::Arguments& arguments) {
  const Nanos length = arguments.duration("duration").value_or(500 * kMillisecond);
  const pmd::Options options = cli::source_options_from(arguments);
  const plan::Request request = cli::request_from(arguments);
  const std::optional<std::string> path = report_path_from(arguments);
  const auto findings = doctor::check_up(pmd::make_backends(options), request, length);
  // The report first: the reader of the text may stop early, and a host whose NIC is not found is worth one too.
  if (path) report::write_page(*path, doctor::as_report(findings, {options, request, length}));
  if (path != "-" && !findings.empty()) {
    cli::print(arguments.has("json") ? doctor::as_json(findings) : doctor::as_text(findings));
  }
  if (path && path != "-") {
    log::info(fmt::format("the report is in {}. Nothing has been sent: read it before you pass it on", *path));
    log::info(fmt::format("it leaves out {}", doctor::kLeftOutOfReport));
  }
  if (findings.empty()) throw Error(plan::no_device_message(!request.selection.excluded.empty()));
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
              "counters, and compares the counters that two sources share: status 1 if they differ.\n"
              "--report also writes that, with the host's kernel and the NICs' models and firmware, to a file\n"
              "that you can send to the maintainers. It holds no names or addresses. Run it under traffic.",
          .examples = {"rdmascope doctor", "rdmascope doctor --device irdma0 --allow-unverified --duration 5s",
                       "rdmascope doctor --report --duration 5s", "rdmascope doctor --demo --json"},
          .groups = cli::kSelection | cli::kDuration | cli::kSources,
          .options = {{"json", "", "Print JSON"},
                      {.name = "report",
                       .value = "FILE",
                       .help = "Write an anonymous report (rdmascope-doctor.json); - for standard output",
                       .implied = "rdmascope-doctor.json"},
                      {"force", "", "Let --report overwrite FILE"},
                      cli::kFirmwareShareOption},
          .run = examine};
}

}  // namespace rdmascope::commands

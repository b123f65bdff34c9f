#include "apps/analyze/inputs.h"
#include "apps/check/sampling.h"
#include "apps/check/verdict.h"
#include "apps/cli/output.h"
#include "apps/cli/settings.h"
#include "apps/commands/commands.h"
#include "apps/explain/parameters.h"
#include "pmd/backends.h"

namespace rdmascope::commands {
namespace {

int check_host(const cli::Arguments& arguments) {
  const check::Criteria criteria{analyze::failing_severity(arguments).value_or(analysis::Severity::warning),
                                 arguments.number("min-ports").value_or(1)};
  const Nanos length = arguments.duration("duration").value_or(kSecond);
  analysis::Analyzer analyzer({.parameters = explain::parameters_from(arguments)});
  std::vector<std::string> failures = check::sample(pmd::make_backends(cli::source_options_from(arguments)),
                                                    cli::request_from(arguments), length, analyzer);
  const check::Verdict verdict = check::judge(analyzer.finish(), std::move(failures), criteria);
  cli::print(arguments.has("json") ? check::to_json(verdict) : check::to_text(verdict));
  if (!verdict.failures.empty() && !verdict.unfit()) throw Error("cannot check " + verdict.failures.front());
  return verdict.passed() ? 0 : cli::kCheckFailed;
}

}  // namespace

cli::Command check_command() {
  return {
      .name = "check",
      .summary = "Say whether this host's ports are fit for a job",
      .details =
          "Watches each port for --duration (1s) and changes nothing. It finds links that are down, flapping,\n"
          "slow or damaging packets, a degraded or stalling PCIe link, a hot module, and the rail that is set\n"
          "up unlike the others. The exit status is 3 if the host is not fit, and the last line says why.",
      .examples = {"rdmascope check", "rdmascope check --min-ports 8 --exclude mlx5_bond_0 --json",
                   "rdmascope check --demo"},
      .groups = cli::kSelection | cli::kDuration | cli::kSources,
      .options = {{"json", "", "Print one JSON object instead of text"},
                  {"fail-on", "SEVERITY", "Exit with 3 if a finding is at least info, warning or critical (warning)"},
                  {"min-ports", "N", "Fail unless this many ports are up (1)"},
                  explain::kParameterOption},
      .run = check_host};
}

}  // namespace rdmascope::commands

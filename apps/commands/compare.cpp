#include <algorithm>

#include "apps/analyze/inputs.h"
#include "apps/commands/commands.h"
#include "apps/compare/output.h"
#include "apps/compare/words.h"
#include "apps/explain/parameters.h"
#include "apps/report/destination.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/capture/file.h"
#include "engine/capture/paths.h"

namespace rdmascope::commands {
namespace {

std::vector<compare::Limit> limits_from(const cli::Arguments& arguments) {
  std::vector<compare::Limit> limits;
  for (const cli::Arguments::Value& value : arguments.values("fail-if")) {
    try {
      limits.emplace_back(value.text);
    } catch (const UsageError& error) {
      throw UsageError(value.origin() + ": " + error.what());
    }
  }
  return limits;
}

int compare_recordings(const cli::Arguments& arguments) {
  const std::vector<std::string> paths{*arguments.text("BEFORE"), *arguments.text("AFTER")};
  const std::optional<std::string> html = arguments.text("html");
  if (paths[0] == "-" && paths[1] == "-") throw UsageError("only one side can come from standard input");
  if (html == "-" && arguments.has("json"))
    throw UsageError("html", "-", "--html - and --json cannot share standard output");
  const std::vector<compare::Limit> limits = limits_from(arguments);
  const std::vector<std::string> files = capture::expand_paths(paths);
  if (html) report::check_destination(*html, files, arguments.has("force"));

  const analysis::Report before = analyze::report_on(std::span(paths).first(1), arguments, false);
  const analysis::Report after = analyze::report_on(std::span(paths).last(1), arguments, false);
  const compare::Comparison comparison = compare::side_by_side(before, after);
  const compare::Result result{comparison, limits, paths[0], paths[1]};
  // The page first: the reader of the text may stop early, as `head` does.
  if (html) report::write_page(*html, to_html(result));
  const bool as_text = html != "-" && !arguments.has("json");
  if (html != "-") {
    capture::File("-", capture::Existing::refuse).write(as_text ? to_text(result) : to_json(result));
    if (html) log::info("the report is in " + *html);
  }
  int status = 0;
  for (const compare::Limit& limit : limits) {
    if (limit.check(comparison) == compare::Limit::Outcome::passed) continue;
    if (!as_text) log::info("failed: " + limit_words(limit, comparison));
    status = cli::kCheckFailed;
  }
  return status;
}

}  // namespace

cli::Command compare_command() {
  return {.name = "compare",
          .summary = "Set two recordings side by side: step time, congestion, findings and NIC settings",
          .details =
              "A limit is a metric, < or >, and a value. With a sign the value is a change, as in 'step_time>+5%' or\n"
              "'step_time>+2ms'; without, it is the later recording's own, as in 'errors>0'. A limit on what was not\n"
              "measured fails. The metrics are step_time, step_period, start_lag, busy_rate, cnp_per_gb,\n"
              "marks_per_gb, pause_time and errors.",
          .examples = {"rdmascope compare monday/ tuesday/ --html change.html",
                       "rdmascope compare golden/ burn-in/ --fail-if 'step_time>+5%' --fail-if 'errors>0'"},
          .groups = cli::kSelection | cli::kRecordings,
          .options = {{"json", "", "Print one JSON object instead of text"},
                      {"html", "OUT", "Also write a page, which works offline; - for standard output"},
                      {"force", "", "Let --html overwrite a file that is not an earlier report"},
                      {"fail-if", "LIMIT", "Exit with 3 if this holds, such as 'step_time>+5%'. Repeatable"},
                      explain::kParameterOption,
                      {"config", "FILE", "Take options and the [analysis] table from a TOML file; flags win"}},
          .operands = {{"BEFORE", "A capture, a CSV file or a directory of them; - for standard input"},
                       {"AFTER", "Likewise"}},
          .run = compare_recordings};
}

}  // namespace rdmascope::commands

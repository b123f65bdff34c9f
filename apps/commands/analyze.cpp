#include "apps/analyze/inputs.h"
#include "apps/commands/commands.h"
#include "apps/explain/explain.h"
#include "apps/explain/parameters.h"
#include "apps/report/destination.h"
#include "apps/report/html.h"
#include "engine/base/log.h"
#include "engine/capture/file.h"
#include "engine/capture/paths.h"

namespace rdmascope::commands {
namespace {

int analyze_recordings(const cli::Arguments& arguments) {
  const std::vector<std::string> files = arguments.all("FILE");
  const std::optional<std::string> html = arguments.text("html");
  if (html == "-" && arguments.has("json"))
    throw UsageError("html", "-", "--html - and --json cannot share standard output");
  if (html) report::check_destination(*html, capture::expand_paths(files), arguments.has("force"));
  const std::optional<analysis::Severity> failing = analyze::failing_severity(arguments);

  const analysis::Report found = analyze::report_on(files, arguments, html.has_value());
  const int status = analyze::exit_status(found.findings, failing);
  // The page first: the reader of the text may stop early, as `head` does.
  if (html) report::write_page(*html, report::to_html(found, files));
  if (html == "-") return status;
  capture::File("-", capture::Existing::refuse)
      .write(arguments.has("json") ? explain::to_json(found) : explain::to_text(found));
  if (html) log::info("the report is in " + *html);
  return status;
}

}  // namespace

cli::Command analyze_command() {
  return {
      .name = "analyze",
      .summary = "Find congestion, loss and link faults, and their causes, in captures or CSV",
      .details =
          "Files may be gzipped, overlap and come in any order. Those of several hosts are lined up by Unix\n"
          "time. A CSV file needs a time_ns column, and a column of totals for each counter, named by kernel\n"
          "name or by role.",
      .examples = {"rdmascope analyze node1.rsc node2.rsc --html report.html",
                   "rdmascope analyze job-4711/ --from 14:30 --to 14:35 --host 'gpu0*' --fail-on warning",
                   "rdmascope analyze samples.csv --line-rate 100G --json"},
      .groups = cli::kSelection | cli::kRecordings,
      .options = {{"json", "", "Print one JSON object instead of text"},
                  {"html", "OUT", "Also write a page with zoomable plots, which works offline; - for standard output"},
                  {"force", "", "Let --html overwrite a file that is not an earlier report"},
                  {"fail-on", "SEVERITY", "Exit with 3 if a finding is at least info, warning or critical"},
                  explain::kParameterOption,
                  {"config", "FILE", "Take options and the [analysis] table from a TOML file; flags win"}},
      .operands = {{"FILE", "A capture, a CSV file or a directory of them; - for standard input", true, true}},
      .run = analyze_recordings};
}

}  // namespace rdmascope::commands

#include "apps/cli/settings.h"
#include "apps/commands/commands.h"
#include "apps/explain/explain.h"
#include "apps/explain/parameters.h"
#include "apps/report/destination.h"
#include "apps/report/html.h"
#include "engine/analysis/files.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/capture/file.h"

namespace rdmascope::commands {
namespace {

int analyze(const cli::Arguments& arguments) {
  const std::vector<std::string> files = arguments.all("FILE");
  const std::optional<std::string> html = arguments.text("html");
  if (html == "-" && arguments.has("json")) throw UsageError("--html - and --json cannot share standard output");
  if (html) report::check_destination(*html, files, arguments.has("force"));

  const analysis::Report found =
      analysis::analyze_files(files, cli::selection_from(arguments),
                              {.line_rate_bps = arguments.parse("line-rate", parse_bit_rate).value_or(0)},
                              {.parameters = explain::parameters_from(arguments), .plots = html.has_value()});
  // The page first: the reader of the text may stop early, as `head` does.
  if (html) capture::File(*html, capture::Existing::replace).write(report::to_html(found, files));
  if (html == "-") return 0;
  capture::File("-", capture::Existing::refuse)
      .write(arguments.has("json") ? explain::to_json(found) : explain::to_text(found));
  if (html) log::info("the report is in " + *html);
  return 0;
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
                   "rdmascope analyze samples.csv --line-rate 100G --json"},
      .groups = cli::kSelection,
      .options = {{"json", "", "Print one JSON object instead of text"},
                  {"html", "OUT", "Also write a page with zoomable plots, which works offline; - for standard output"},
                  {"force", "", "Let --html overwrite a file that is not an earlier report"},
                  {"line-rate", "RATE", "The ports' line rate, such as 100G, where files lack it or have it wrong"},
                  explain::kParameterOption,
                  {"config", "FILE", "Take options and the [analysis] table from a TOML file; flags win"}},
      .operands = {{"FILE", "A capture or a CSV file; - for standard input", true, true}},
      .run = analyze};
}

}  // namespace rdmascope::commands

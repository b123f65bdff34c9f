#include "apps/cli/settings.h"
#include "apps/commands/commands.h"
#include "engine/analysis/files.h"
#include "engine/analysis/render.h"
#include "engine/base/quantity.h"
#include "engine/capture/file.h"

namespace rdmascope::commands {
namespace {

int run(const cli::Arguments& arguments) {
  const std::vector<std::string> files = arguments.all("FILE");
  const analysis::Report report =
      analysis::analyze_files(files, cli::selection_from(arguments),
                              {.line_rate_bps = arguments.parse("line-rate", parse_bit_rate).value_or(0)});
  capture::File("-", capture::Existing::refuse)
      .write(arguments.has("json") ? analysis::to_json(report) : analysis::to_text(report));
  return 0;
}

}  // namespace

cli::Command analyze_command() {
  return {
      .name = "analyze",
      .summary = "Find congestion episodes and their causes in captures or CSV",
      .details =
          "Files may be gzipped, overlap and come in any order. Those of several hosts are lined up by Unix\n"
          "time. A CSV file needs a time_ns column, and a column of totals for each counter, named by kernel\n"
          "name or by role.",
      .examples = {"rdmascope analyze node1.rsc node2.rsc", "rdmascope analyze samples.csv --line-rate 100G --json"},
      .groups = cli::kSelection,
      .options = {{"json", "", "Print one JSON object instead of text"},
                  {"line-rate", "RATE", "The ports' line rate, such as 100G, where files lack it or have it wrong"}},
      .operands = {{"FILE", "A capture or a CSV file; - for standard input", true, true}},
      .run = run};
}

}  // namespace rdmascope::commands

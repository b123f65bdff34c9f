#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "apps/cli/settings.h"
#include "apps/cli/signals.h"
#include "apps/cli/times.h"
#include "apps/commands/commands.h"
#include "apps/explain/explain.h"
#include "apps/explain/parameters.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/paths.h"
#include "engine/capture/reader.h"
#include "engine/export/csv_writer.h"
#include "engine/export/excerpt.h"
#include "engine/export/trace.h"

namespace rdmascope::commands {
namespace {

/// Like cp, export replaces a file. But what it is made from, and any capture, cannot be made again.
void protect_sources(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (!capture::overwrites(output, input)) continue;
    throw UsageError("-o " + output + " would overwrite the input " + input + "; choose another name");
  }
  struct stat found {};
  if (output == "-" || ::stat(output.c_str(), &found) != 0 || !S_ISREG(found.st_mode)) return;
  if (capture::Input existing(output); capture::holds_capture(existing)) {
    throw Error(output + " is a capture, which export never overwrites; choose another name");
  }
}

/// A first pass, for what must be known before the first line is written.
struct Survey final : FrameSink {
  std::vector<Schema> schemas;

  void begin_stream(StreamId /*id*/, const Schema& schema) override {
    // A flight recording begins the same streams again at each event.
    std::string key = schema.host + "\n" + schema.name + (schema.pma_view ? "\npma" : "");
    for (const Counter& counter : schema.counters) key += "\n" + counter.name;
    if (seen_.insert(std::move(key)).second) schemas.push_back(schema);
  }
  void frames(StreamId /*id*/, const FrameBlock& /*block*/) override {}

 private:
  std::set<std::string> seen_;
};

/// CSV under such a name would fail only later, in the program that opens it.
void refuse_other_formats(const std::string& output) {
  for (const std::string ending : {".parquet", ".jsonl", ".html", ".xlsx"}) {
    if (!output.ends_with(ending)) continue;
    throw UsageError("-o " + output + ": export writes CSV or a trace, not " + ending +
                     "; end the name in .csv or .json, or give --format");
  }
}

bool wants_trace(const cli::Arguments& arguments, const std::string& output) {
  if (!arguments.has("format")) refuse_other_formats(output);
  const bool implied = arguments.has("merge") || output.ends_with(".json") || output.ends_with(".json.gz");
  const bool trace = arguments.choice("format", {"csv", "trace"}).value_or(implied ? "trace" : "csv") == "trace";
  if (!trace && (arguments.has("merge") || arguments.has("step")))
    throw UsageError("--merge and --step are for --format trace");
  return trace;
}

std::vector<std::pair<std::string, std::string>> describe_episode(const analysis::Episode& episode,
                                                                  const rate::PortInfo& port) {
  const explain::Explanation text = explain::describe(episode, port);
  return {{"headline", text.headline}, {"evidence", join(text.evidence, " ")}, {"advice", text.advice}};
}

int export_frames(const cli::Arguments& arguments) {
  const std::string input = *arguments.text("FILE");
  const std::string output = arguments.text("output").value_or("-");
  const bool trace = wants_trace(arguments, output);
  const std::string merge = arguments.text("merge").value_or("");
  export_::TraceOptions options{.step_ns = arguments.duration("step").value_or(0),
                                .parameters = explain::parameters_from(arguments),
                                .describe = describe_episode};
  if (arguments.has("merge") && capture::is_stream(merge)) {
    throw UsageError("--merge reads its trace twice, so give it a file and not a pipe");
  }
  protect_sources(output, capture::expand_paths(std::vector{input, merge}));

  const capture::PlayOptions play_options{arguments.parse("line-rate", parse_bit_rate).value_or(0)};
  export_::Filter filter{cli::selection_from(arguments)};
  Survey survey;
  std::optional<Nanos> first_ns;
  if (!capture::is_stream(input)) first_ns = capture::play(input, survey, play_options).first_ns;
  filter.selection.check_streams(survey.schemas);
  std::tie(filter.from_ns, filter.to_ns) = cli::window_from(arguments, first_ns);
  options.first_ns = std::max(first_ns.value_or(0), filter.from_ns);

  const auto player = capture::open(input, play_options);
  if (arguments.has("merge")) options.merge_into = export_::outline_trace(merge);
  cli::catch_stop_signals();  // So that no half-made file is left.
  export_::OutputFile out(output);
  const auto play = [&](FrameSink& sink) {
    export_::Excerpt excerpt(sink, filter);
    while (out.wanted() && player->pump(excerpt)) {
      if (cli::stop_requested()) throw Error("stopped by a signal before the export was complete");
    }
    capture::Contents contents = player->contents();
    for (const std::string& warning : contents.warnings) log::warn(player->name() + ": " + warning);
    if (excerpt.frames_passed() == 0)
      log::warn(player->name() + " has no samples" + (contents.frames == 0 ? "" : " among those asked for"));
    std::erase_if(contents.events,
                  [&](const auto& event) { return event.time_ns < filter.from_ns || event.time_ns > filter.to_ns; });
    return contents;
  };
  if (trace) {
    options.streams = survey.schemas;
    export_::write_trace(out, play, options);
  } else {
    export_::CsvWriter writer(out.get());
    for (const Schema& schema : survey.schemas) {
      if (const auto narrowed = filter.narrow(schema)) writer.expect(*narrowed);
    }
    play(writer);
    writer.finish();
  }
  out.commit();
  return 0;
}

}  // namespace

cli::Command export_command() {
  return {
      .name = "export",
      .summary = "Turn a capture into CSV for pandas and DuckDB, or into a trace for Perfetto",
      .details =
          "CSV has a row for each sample and a column of totals for each counter. A trace has rates as counter\n"
          "tracks and episodes as slices. An OUT that ends in .gz is gzipped.",
      .examples = {"rdmascope export run.rsc --format csv -o run.csv",
                   "rdmascope export run.rsc --format trace --merge rank0.pt.trace.json.gz -o both.json.gz"},
      .groups = cli::kSelection,
      .options = {{"format", "csv|trace", "What to write (trace if OUT ends in .json or with --merge, else csv)"},
                  {"output", "OUT", "Where to write; by default standard output", 'o'},
                  {"merge", "TRACE", "Add to a copy of this PyTorch profiler trace, on its clock"},
                  {"step", "D", "In a trace, average rates over at least this long, for a smaller file"},
                  {"from", "TIME",
                   "Leave out what is earlier: a date, a time of day, Unix seconds, or 10s after the start"},
                  {"to", "TIME", "Leave out what is later"},
                  {"line-rate", "RATE", "The ports' line rate, such as 100G, where the file lacks it or has it wrong"},
                  explain::kParameterOption},
      .operands = {{"FILE", "A capture, a CSV file or a directory of them; - for standard input"}},
      .run = export_frames};
}

}  // namespace rdmascope::commands

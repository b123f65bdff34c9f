#include "engine/export/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/analysis/analyzer.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/capture/input.h"
#include "engine/capture/records.h"

namespace rdmascope::export_ {
namespace {

/// Above any that Linux gives to a process or a thread.
constexpr std::uint32_t kFirstPid = (1U << 22) + 1;
constexpr std::size_t kMostEpisodes = 1'000'000;

/// Copies up to the offset `end`, or to the end of `input`.
void copy(capture::Input& input, const OutputFile& out, std::uint64_t end) {
  for (std::string_view bytes; out.wanted() && !(bytes = input.peek(1).substr(0, end - input.offset())).empty();) {
    std::fwrite(bytes.data(), 1, bytes.size(), out.get());
    input.skip(bytes.size());
  }
}

/// The same, with an empty string wherever a key has no value: no viewer would open the file otherwise.
void copy_and_mend(capture::Input& input, const TraceOutline& trace, const OutputFile& out, std::uint64_t end) {
  const std::uint64_t start = input.offset();
  for (const std::uint64_t gap : trace.empty_values) {
    if (gap < start || gap >= end) continue;
    copy(input, out, gap);
    std::fputs("\"\"", out.get());
  }
  copy(input, out, end);
}

analysis::Report write_events(const OutputFile& out, const Play& play, const TraceOptions& options,
                              TraceWriter::Options placement) {
  placement.step_ns = options.step_ns;
  placement.describe = options.describe;
  TraceWriter writer(out.get(), std::move(placement));
  analysis::Analyzer analyzer({.parameters = options.parameters, .most_episodes = kMostEpisodes, .tap = &writer});
  for (const Schema& stream : options.streams) analyzer.expect(stream);
  const capture::Contents contents = play(analyzer);
  analysis::Report report = analyzer.finish();
  writer.finish(report, contents.events);
  return report;
}

void warn_unless_overlapping(const TraceOutline& trace, const analysis::Report& report, const std::string& name) {
  if (!trace.first_us || report.ports.empty()) return;
  const auto unix_time = [&](double microseconds) {
    const double time = static_cast<double>(trace.base_ns.value_or(0)) + microseconds * kMicrosecond;
    return static_cast<Nanos>(std::clamp(time, 0.0, static_cast<double>(capture::kLatestTime)));
  };
  const Nanos later_by = report.start_ns - unix_time(*trace.last_us);
  const Nanos earlier_by = unix_time(*trace.first_us) - report.end_ns;
  if (later_by <= 0 && earlier_by <= 0) return;
  log::warn(fmt::format("the counters and {} do not overlap: the counters {} {} {}. {}", name,
                        later_by > 0 ? "start" : "end", format_duration(std::max(later_by, earlier_by)),
                        later_by > 0 ? "after its end" : "before its start",
                        trace.base_ns ? "Were both taken at the same time, on hosts whose clocks agree?"
                                      : "It has no baseTimeNanoseconds, so its times were taken for Unix time"));
}

}  // namespace

void write_trace(const OutputFile& out, const Play& play, const TraceOptions& options) {
  if (!options.merge_into) {
    // Viewers hold times as doubles, which cannot keep the nanoseconds of a Unix time.
    const Nanos base = options.first_ns / kSecond * kSecond;
    std::fputs(fmt::format(R"({{"baseTimeNanoseconds":{},"traceEvents":[)", base).c_str(), out.get());
    write_events(out, play, options, {.base_ns = base, .first_pid = kFirstPid});
    std::fputs("]}\n", out.get());
    return;
  }

  const TraceOutline& trace = *options.merge_into;
  capture::Input input(trace.path);
  copy_and_mend(input, trace, out, trace.events_end);
  if (out.wanted() && !input.peek(1).starts_with(']')) throw Error(input.name() + " changed while it was being read");
  const analysis::Report report = write_events(out, play, options,
                                               {.base_ns = trace.base_ns.value_or(0),
                                                .first_pid = std::max(kFirstPid, trace.highest_pid + 1),
                                                .after_others = trace.events != 0});
  copy_and_mend(input, trace, out, std::numeric_limits<std::uint64_t>::max());
  if (!trace.empty_values.empty()) {
    log::warn(fmt::format("{} has keys without a value, which were given \"\" in the copy: {}", input.name(),
                          trace.empty_values.size()));
  }
  warn_unless_overlapping(trace, report, input.name());
}

}  // namespace rdmascope::export_

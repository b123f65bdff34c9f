#include "apps/analyze/inputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "apps/cli/command.h"
#include "apps/cli/settings.h"
#include "apps/cli/status_line.h"
#include "apps/cli/times.h"
#include "apps/explain/parameters.h"
#include "engine/analysis/files.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/paths.h"

namespace rdmascope::analyze {
namespace {

constexpr std::size_t kBarWidth = 30;

std::string progress_bar(double share, Nanos elapsed) {
  std::string bar = fmt::format("Analysing [{:<{}}] {:3.0f}%",
                                std::string(static_cast<std::size_t>(share * kBarWidth), '#'), kBarWidth, 100 * share);
  if (elapsed < kSecond || share <= 0) return bar;
  return fmt::format("{}, about {:.0f} s left", bar, to_seconds(elapsed) * (1 - share) / share);
}

}  // namespace

analysis::Report report_on(std::span<const std::string> paths, const cli::Arguments& arguments, bool plots) {
  cli::StatusLine status;
  const Nanos started = monotonic_now();
  const analysis::FileOptions files{.selection = cli::selection_from(arguments),
                                    .hosts = arguments.list("host"),
                                    .line_rate_bps = arguments.parse("line-rate", parse_bit_rate).value_or(0),
                                    .window =
                                        [&](std::optional<Nanos> first_ns) {
                                          const auto [from_ns, to_ns] = cli::window_from(arguments, first_ns);
                                          return analysis::Span{from_ns, to_ns};
                                        },
                                    .progress =
                                        [&](double share) {
                                          if (const Nanos now = monotonic_now(); status.due(now))
                                            status.show(progress_bar(share, now - started));
                                        }};
  return analysis::analyze_files(capture::expand_paths(paths), files,
                                 {.parameters = explain::parameters_from(arguments), .plots = plots});
}

std::optional<analysis::Severity> failing_severity(const cli::Arguments& arguments) {
  return arguments.parse("fail-on", [](const std::string& text) {
    const auto* const found = std::ranges::find(analysis::kSeverityNames, lower_case(trim(text)));
    if (found == analysis::kSeverityNames.end()) throw UsageError("'" + text + "' is not info, warning or critical");
    return static_cast<analysis::Severity>(found - analysis::kSeverityNames.begin());
  });
}

int exit_status(std::span<const analysis::Finding> findings, std::optional<analysis::Severity> failing) {
  const auto fails = [&](const analysis::Finding& finding) { return failing && finding.severity >= *failing; };
  return std::ranges::any_of(findings, fails) ? cli::kCheckFailed : 0;
}

}  // namespace rdmascope::analyze

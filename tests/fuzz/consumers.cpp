// What a parser lets through must be safe for everything behind it.
#include "tests/fuzz/consumers.h"

#include <array>
#include <cmath>
#include <cstdlib>

#include "apps/compare/output.h"
#include "apps/explain/explain.h"
#include "engine/analysis/analyzer.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/export/csv_writer.h"
#include "engine/export/jsonl_writer.h"
#include "engine/export/trace_writer.h"
#include "tests/fuzz/targets.h"

namespace rdmascope::fuzz {
namespace {

// More would only slow the search. tests/e2e/test_limits.py tries the large files.
constexpr std::size_t kMostAnalysed = 20'000;
constexpr std::size_t kMostWritten = 16;

class Output {
 public:
  Output() = default;
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() {
    std::fclose(file_);
    require_text({text_, size_});
    std::free(text_);
  }

  [[nodiscard]] std::FILE* file() const { return file_; }

 private:
  char* text_ = nullptr;
  std::size_t size_ = 0;
  std::FILE* file_ = ::open_memstream(&text_, &size_);
};

class Consumers final : public FrameSink {
 public:
  void begin_stream(StreamId id, const Schema& schema) override {
    for (FrameSink* sink : sinks_) sink->begin_stream(id, schema);
  }

  void frames(StreamId id, const FrameBlock& block) override {
    require(block.frames != 0);
    analyzer_.frames(id, block);
    FrameBlock few = block;
    few.frames = std::min(block.frames, kMostWritten - std::min(frames_, kMostWritten));
    csv_.frames(id, few);
    jsonl_.frames(id, few);
    frames_ += block.frames;
    if (frames_ > kMostAnalysed) throw Error("enough");
  }

  void end_stream(StreamId id) override {
    for (FrameSink* sink : sinks_) sink->end_stream(id);
  }

  void finish() {
    const analysis::Report report = analyzer_.finish();
    for (const analysis::Episode& episode : report.episodes) {
      require(episode.start_ns <= episode.end_ns && episode.time_lost_ns.value_or(0) >= 0);
      for (const analysis::Count& count : episode.counts) require(std::isfinite(count.total) && count.total >= 0);
    }
    for (const analysis::Plot& plot : report.plots) {
      for (const auto& point : plot.points) require(point.start_ns < point.end_ns && std::isfinite(point.mean));
    }
    check_output(report);
    trace_.finish(report, {});
    csv_.finish();
  }

 private:
  Output output_;
  export_::CsvWriter csv_{output_.file()};
  export_::JsonlWriter jsonl_{output_.file()};
  export_::TraceWriter trace_{output_.file(), {.step_ns = kSecond}};
  analysis::Analyzer analyzer_{{.plots = true, .tap = &trace_}};
  std::array<FrameSink*, 3> sinks_{&analyzer_, &csv_, &jsonl_};
  std::size_t frames_ = 0;
};

}  // namespace

void check_output(const analysis::Report& report) {
  Nanos latest = 0;
  for (const steps::Step& step : report.job.steps) {
    require(latest <= step.start_ns && step.start_ns <= step.end_ns && std::isfinite(step.bytes));
    latest = step.start_ns;
  }
  require_text(explain::to_text(report));
  require_text(explain::to_json(report));
  check_comparison(report, report);
}

void check_comparison(const analysis::Report& before, const analysis::Report& after) {
  static const std::array kLimits{compare::Limit("step_time>+5%"), compare::Limit("errors>0")};
  const compare::Comparison comparison = compare::side_by_side(before, after);
  if (&before == &after) require(std::ranges::none_of(comparison.overall, &compare::Change::notable));
  require_text(compare::to_text({comparison, kLimits}));
  require_text(compare::to_json({comparison, kLimits}));
}

bool consume(const std::function<void(FrameSink&)>& play) {
  log::redirect(require_text);
  Consumers consumers;
  bool taken = true;
  try {
    play(consumers);
  } catch (const Error&) {
    taken = false;
  }
  consumers.finish();
  return taken;
}

}  // namespace rdmascope::fuzz

#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>

#include "apps/cli/output.h"
#include "apps/cli/session.h"
#include "apps/commands/commands.h"
#include "engine/base/log.h"
#include "engine/export/csv_writer.h"
#include "engine/export/jsonl_writer.h"

namespace rdmascope::commands {
namespace {

/// Passes on the first `count` frames of each stream. A stream that restarts keeps its tally.
class FirstFrames final : public FrameSink {
 public:
  FirstFrames(FrameSink& sink, std::uint64_t count) : sink_(sink), count_(count) {}

  void begin_stream(StreamId id, const Schema& schema) override {
    left_by_id_[id] = &left_.try_emplace(schema.name, count_).first->second;
    sink_.begin_stream(id, schema);
  }
  void frames(StreamId id, const FrameBlock& block) override {
    std::uint64_t& left = *left_by_id_.at(id);
    FrameBlock first = block;
    first.frames = std::min<std::uint64_t>(block.frames, left);
    left -= first.frames;
    some_stream_done_ |= left == 0;
    sink_.frames(id, first);
  }
  void end_stream(StreamId id) override {
    left_by_id_.erase(id);
    sink_.end_stream(id);
  }

  /// Whether every stream has had its count, apart from those stuck in a device, which might never.
  [[nodiscard]] bool done(const ring::Feed& feed) const {
    constexpr Nanos kStuckAfter = 5 * kSecond;
    if (!some_stream_done_) return false;
    std::vector<std::string> stuck;
    for (const ring::Feed::Stream& stream : feed.streams()) {
      const auto left = left_.find(stream.schema->name);
      if (left != left_.end() && left->second == 0) continue;
      if (stream.status.state != ring::WriterState::stalled || stream.status.age_ns < kStuckAfter) return false;
      stuck.push_back(stream.schema->name);
    }
    for (const std::string& name : stuck) log::warn(name + " has stalled; not waiting for the rest of its samples");
    return true;
  }

 private:
  FrameSink& sink_;
  std::uint64_t count_;
  std::map<std::string, std::uint64_t> left_;
  std::map<StreamId, std::uint64_t*> left_by_id_;
  bool some_stream_done_ = false;
};

int dump(const cli::Arguments& arguments) {
  const bool as_csv = arguments.choice("format", {"jsonl", "csv"}) == "csv";
  const auto count = arguments.number("count", 1).value_or(std::numeric_limits<std::uint64_t>::max());
  cli::Session session(arguments, cli::Session::Purpose::print);
  export_::JsonlWriter jsonl(stdout);
  export_::CsvWriter csv(stdout);
  if (as_csv) {
    for (const ring::Feed::Stream& stream : session.feed().streams()) csv.expect(*stream.schema);
  }
  FirstFrames first(as_csv ? static_cast<FrameSink&>(csv) : jsonl, count);
  while (session.pump(first) && !first.done(session.feed())) {
    if (!cli::flush_output()) return 0;
  }
  if (as_csv) csv.finish();
  if (!cli::flush_output()) return 0;
  for (const ring::Feed::Stream& stream : session.feed().streams()) {
    if (stream.status.state == ring::WriterState::killed)
      throw Error("the engine was killed; start it again with 'rdmascope run'");
  }
  return 0;
}

}  // namespace

cli::Command dump_command() {
  return {.name = "dump",
          .summary = "Print samples as JSON lines or CSV",
          .details =
              "Reads the rings of --ring DIR or of the default engine. Given polling options, or finding no\n"
              "engine, it polls for itself. Values are totals that never fall; a failed read is null.",
          .examples = {"rdmascope dump --demo --count 3",
                       "rdmascope dump --device mlx5_0 --counters 'cnp_*' --period 500us --duration 10s --format csv"},
          .groups = cli::kLive,
          .options = {{"format", "jsonl|csv", "What to print (jsonl)"},
                      {"count", "N", "Stop after N samples of each stream", 'n'}},
          .run = dump};
}

}  // namespace rdmascope::commands

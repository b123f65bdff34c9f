// Whether a recorder keeps up with the demo's 42 counters at a 2 us period, and what a capture of busy ports takes.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "bench/busy_port.h"
#include "bench/rounds.h"
#include "engine/base/fd.h"
#include "engine/capture/player.h"
#include "engine/capture/writer.h"
#include "engine/poll/engine.h"
#include "engine/record/archive.h"
#include "engine/ring/feed.h"
#include "pmd/backends.h"

namespace rdmascope::bench {
namespace {

constexpr std::size_t kCounters = 42;
constexpr Nanos kPeriod = 2 * kMicrosecond;
constexpr Nanos kRound = 600 * kMillisecond;  // Several of the demo's incasts, and a flush.

/// Enough of a stream to tell whether a copy of it starts and ends the same.
struct Tally final : FrameSink {
  std::optional<std::uint64_t> first_seq;
  std::uint64_t last_seq = 0;
  std::uint64_t last_sum = 0;

  void begin_stream(StreamId /*id*/, const Schema& /*schema*/) override {}
  void frames(StreamId /*id*/, const FrameBlock& block) override {
    if (!first_seq) first_seq = block.headers[0].seq - block.headers[0].lost;
    last_seq = block.headers[block.frames - 1].seq;
    last_sum = std::accumulate(block.values_of(block.frames - 1), block.values_of(block.frames), std::uint64_t{0});
  }
  bool operator==(const Tally& other) const {
    return first_seq == other.first_seq && last_seq == other.last_seq && last_sum == other.last_sum;
  }
};

struct Tee final : FrameSink {
  FrameSink& archive;
  Tally tally;

  explicit Tee(FrameSink& sink) : archive(sink) {}
  void begin_stream(StreamId id, const Schema& schema) override { archive.begin_stream(id, schema); }
  void frames(StreamId id, const FrameBlock& block) override {
    tally.frames(id, block);
    archive.frames(id, block);
  }
};

void record_demo(benchmark::State& state) {
  const Selection one_port{.devices = {"sim0"}};
  const std::shared_ptr<const ring::Directory> rings = ring::Directory::make_private();
  const poll::Engine engine(pmd::make_backends({.selection = one_port, .demo = true}),
                            {.selection = one_port, .period_ns = kPeriod, .tiers = false}, rings);
  const auto streams = engine.streams();
  if (streams.size() != 1 || streams[0].schema.counters.size() != kCounters || streams[0].schema.period_ns != kPeriod) {
    return state.SkipWithError("the demo is not one stream of 42 counters at 2 us");
  }
  std::string path = "/var/tmp/rdmascope-bench-XXXXXX";
  const Fd file(::mkstemp(path.data()));
  ::unlink(path.c_str());
  path = "/proc/self/fd/" + std::to_string(file.get());

  std::vector<double> kept, offered, core;
  for ([[maybe_unused]] auto round : state) {
    record::Archive archive({.names = {path, ""}, .existing = capture::Existing::replace});
    Tee tee(archive);
    ring::Feed feed(rings->path(), {}, ring::Feed::Start::latest);
    const Nanos start = monotonic_now();
    const Nanos cpu_at_start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    Nanos now = start;
    for (; now - start < kRound; now = monotonic_now()) {
      feed.pump(tee, 20 * kMillisecond);
      archive.tick(now);
    }
    core.push_back(to_seconds(read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start) / to_seconds(now - start));
    archive.close();

    Tally read_back;
    const capture::Contents contents = capture::play(path, read_back);
    const std::uint64_t published = contents.frames + contents.lost;
    if (!contents.complete || contents.frames == 0 || read_back != tee.tally ||
        read_back.last_seq - *read_back.first_seq + 1 != published) {
      return state.SkipWithError("the capture does not hold what was published");
    }
    kept.push_back(static_cast<double>(contents.frames) / static_cast<double>(published));
    offered.push_back(static_cast<double>(published) * kPeriod / static_cast<double>(now - start));
  }
  report(state, "record_frames_kept", kept);
  // Keeping every frame means little unless the poller met its deadlines.
  report(state, "record_deadlines_met", offered);
  report(state, "record_core_share", core);
}
BENCHMARK(record_demo)->Iterations(rounds(5));

void compress_busy_port(benchmark::State& state) {
  const BusyPort port("gpu", 0, 100 * kMicrosecond, static_cast<std::size_t>(rounds(100)) * 1000, 1);
  const Fd file(::memfd_create("capture", 0));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  capture::Writer writer(path, capture::Existing::replace);
  Tee tee(writer);
  tee.begin_stream(0, port.schema);
  tee.frames(0, port.block(0, port.headers.size()));
  writer.close();
  const auto values = static_cast<double>(port.values.size());
  std::vector<double> decoded;
  for ([[maybe_unused]] auto round : state) {
    Tally read_back;
    decoded.push_back(values / time_each(1, [&] { capture::play(path, read_back); }) * kSecond);
    if (read_back != tee.tally) return state.SkipWithError("the capture does not hold the port's frames");
  }
  state.counters["record_bytes_per_value"] = static_cast<double>(std::filesystem::file_size(path)) / values;
  report(state, "capture_values_per_second", decoded);
}
BENCHMARK(compress_busy_port)->Iterations(rounds(21));

/// Counts the values of those counters that ever change.
struct MovingValues final : FrameSink {
  struct Stream {
    std::vector<std::uint64_t> first;
    std::vector<bool> moved;
    std::size_t frames = 0;
  };
  FrameSink& archive;
  std::map<StreamId, Stream> streams;
  std::size_t count = 0;

  explicit MovingValues(FrameSink& sink) : archive(sink) {}
  void begin_stream(StreamId id, const Schema& schema) override { archive.begin_stream(id, schema); }
  void frames(StreamId id, const FrameBlock& block) override {
    Stream& stream = streams[id];
    if (stream.frames == 0) stream = {{block.values, block.values + block.counters}, std::vector<bool>(block.counters)};
    for (std::size_t i = 0; i < block.counters; ++i)
      stream.moved[i] = stream.moved[i] || block.values_of(block.frames - 1)[i] != stream.first[i];
    stream.frames += block.frames;
    archive.frames(id, block);
  }
  void end_stream(StreamId id) override {
    count += streams[id].frames * static_cast<std::size_t>(std::ranges::count(streams[id].moved, true));
    archive.end_stream(id);
  }
};

/// Each directory within RDMASCOPE_BENCH_TRACES, if that is set, becomes a capture.
void compress_traces(benchmark::State& state) {
  const char* traces = std::getenv("RDMASCOPE_BENCH_TRACES");
  std::size_t bytes = 0;
  std::size_t values = 0;
  for ([[maybe_unused]] auto round : state) {
    if (traces == nullptr) continue;
    for (const auto& entry : std::filesystem::directory_iterator(traces)) {
      if (!entry.is_directory()) continue;
      capture::Writer writer([&](const std::string& record) { bytes += record.size(); });
      MovingValues moving(writer);
      capture::play(entry.path(), moving);
      writer.close();
      values += moving.count;
    }
  }
  if (values > 0)
    state.counters["record_bytes_per_value_traces"] = static_cast<double>(bytes) / static_cast<double>(values);
}
BENCHMARK(compress_traces)->Iterations(1);

}  // namespace
}  // namespace rdmascope::bench

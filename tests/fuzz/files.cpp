// The targets that read what a user hands over: captures, CSV, rings, traces and triggers.
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "apps/info/summary.h"
#include "engine/analysis/files.h"
#include "engine/capture/player.h"
#include "engine/capture/writer.h"
#include "engine/export/trace_outline.h"
#include "engine/model/catalog.h"
#include "engine/model/schema_codec.h"
#include "engine/record/trigger.h"
#include "engine/ring/tap.h"
#include "tests/fuzz/consumers.h"
#include "tests/fuzz/targets.h"

namespace rdmascope::fuzz {
namespace {

using capture::RecordType;

constexpr auto kRoles = std::to_array<std::string_view>(
    {"rx_bytes", "tx_bytes", "ecn_marked_rx", "cnp_sent", "cnp_handled", "pause_rx", "pause_tx", "out_of_buffer"});

Schema congestion_schema() {
  Schema schema{.name = "a/1/sim", .device = "a", .port = 1, .source = "sim", .rate_bps = 100'000'000'000};
  for (const std::string_view role : kRoles) {
    const std::string name(role);
    schema.counters.push_back({.name = name, .role = name, .unit = catalog::find_role(name)->unit});
  }
  return schema;
}

/// Whether the file was read to its end with no damage.
bool plays(std::string_view file) {
  bool complete = false;
  return consume([&](FrameSink& sink) { complete = capture::play(file_of(file), sink).complete; }) && complete;
}

/// A few bits of mantissa and an exponent, so that one changed byte reaches any order of magnitude.
std::uint64_t take_magnitude(std::string_view& input) {
  const std::uint64_t mantissa = take_padded<std::uint8_t>(input);
  return mantissa << take_padded<std::uint8_t>(input) % 64;
}

/// The sum of everything in every frame, each field weighted by its place.
struct Digest final : FrameSink {
  std::uint64_t sum = 0;

  void begin_stream(StreamId /*id*/, const Schema& /*schema*/) override {}
  void frames(StreamId /*id*/, const FrameBlock& block) override {
    for (std::size_t frame = 0; frame < block.frames; ++frame) {
      auto digest = static_cast<std::uint64_t>(block.headers[frame].time_ns) * 31 + block.headers[frame].seq;
      for (std::size_t i = 0; i < block.counters; ++i) {
        digest = (digest * 31 + block.values_of(frame)[i]) * 31 + block.flags_of(frame)[i];
      }
      sum += digest;
    }
  }
};

/// The input is records without their checksums and compression, which no fuzzer would get past: a type, a 16-bit
/// length and a payload. Type 0 is bytes as they are.
bool capture_target(std::string_view input) {
  std::string file;
  for (std::uint32_t number = 0; !input.empty(); ++number) {
    const RecordType type{take_padded<std::uint8_t>(input)};
    std::string_view plain = take_sized(input);
    const bool compressed = type == RecordType::stream || type == RecordType::block;
    const std::size_t lead = sizeof(capture::StreamKey) * (type == RecordType::block ? 2 : 1);
    std::string payload(take_bytes(plain, compressed ? lead : plain.size()));
    if (compressed) capture::compress(plain, payload);
    file += type < RecordType::start ? payload : capture::make_record(type, number, payload);
  }
  if (!plays(file)) return false;
  // Only these two read the records of clocks, triggers and settings.
  const std::array paths{file_of(file)};
  try {
    const info::Summary summary = info::summarise(paths);
    require_text(info::to_text(summary));
    require_text(info::to_json(summary));
    check_output(analysis::analyze_files(paths, {}, {}));
  } catch (const Error&) {
    return false;
  }
  return true;
}

/// Well-formed captures of any values, which go deeper into the analysis: a line rate, two streams' periods and refresh
/// periods, and then runs of frames that each grow by the same amounts.
bool frames_target(std::string_view input) {
  constexpr std::uint64_t kPeriods = std::uint64_t{1} << 56;
  struct Stream {
    FrameHeader header;
    std::array<std::uint64_t, kRoles.size()> values{};
  };
  std::array<Stream, 2> streams{};
  std::string file;
  capture::Writer writer([&](const std::string& record) { file += record; });
  Schema schema = congestion_schema();
  schema.rate_bps = take_magnitude(input);
  for (StreamId id = 0; id < streams.size(); ++id) {
    schema.name += "+";
    schema.period_ns = static_cast<Nanos>(take_magnitude(input) % kPeriods);
    const auto refresh = static_cast<Nanos>(take_magnitude(input) % kPeriods);
    for (Counter& counter : schema.counters) counter.refresh_ns = refresh;
    writer.begin_stream(id, schema);
  }

  Digest written;
  while (!input.empty()) {
    const auto options = take_padded<std::uint8_t>(input);
    const StreamId id = options & 1;
    auto& [header, values] = streams[id];
    const unsigned count = take_padded<std::uint8_t>(input);
    const auto gap = static_cast<Nanos>(take_magnitude(input) % capture::kLatestTime);
    header.read_ns = static_cast<Nanos>(take_magnitude(input) % capture::kLatestTime);
    header.flags = options >> 4;
    std::array<Flags, kRoles.size()> flags{};
    flags.fill(header.flags);
    std::array<std::uint64_t, kRoles.size()> growth{};
    for (std::uint64_t& amount : growth) amount = take_magnitude(input);
    for (unsigned frame = 0; frame < count && header.time_ns + gap < capture::kLatestTime; ++frame) {
      header.time_ns += gap;
      ++header.seq;
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += growth[i];
      const FrameBlock block{1, values.size(), &header, values.data(), flags.data()};
      writer.frames(id, block);
      written.frames(id, block);
    }
  }
  writer.close();

  Digest read;
  require(capture::play(file_of(file), read).complete && read.sum == written.sum);
  return plays(file);
}

/// Three hosts that send in steps. After a period, each step has, for each host, the frames that it waits, those for
/// which it sends, and its share of the line rate; and then the step's length in frames.
analysis::Report report_on_job(std::string_view input) {
  constexpr std::size_t kHosts = 3;
  struct Part {
    std::uint8_t waits, sends, share;
  };
  analysis::Analyzer sink;
  Schema schema = congestion_schema();
  schema.counters.resize(2);  // Steps need only the bytes.
  schema.period_ns = static_cast<Nanos>(take_magnitude(input) % kSecond);
  for (StreamId host = 0; host < kHosts; ++host) {
    schema.host += "h";
    sink.begin_stream(host, schema);
  }
  const std::uint64_t full = schema.rate_bps / 8 / kSecond * static_cast<std::uint64_t>(schema.period_ns);
  std::array<std::array<std::uint64_t, 2>, kHosts> values{};
  const std::array<Flags, 2> flags{};
  for (FrameHeader header; !input.empty();) {
    const auto parts = take_padded<std::array<Part, kHosts>>(input);
    const unsigned frames = take_padded<std::uint8_t>(input) % 64;
    for (unsigned frame = 0; frame < frames; ++frame, ++header.seq) {
      header.time_ns += schema.period_ns + 1;
      for (StreamId host = 0; host < kHosts; ++host) {
        const auto [waits, sends, share] = parts[host];
        if (frame >= waits && frame - waits < sends) values[host][0] = values[host][1] += full * share / 255;
        sink.frames(host, {1, flags.size(), &header, values[host].data(), flags.data()});
      }
    }
  }
  return sink.finish();
}

/// Two jobs, which are compared.
bool job_target(std::string_view input) {
  const analysis::Report before = report_on_job(take_sized(input));
  const analysis::Report after = report_on_job(input);
  check_output(after);
  check_comparison(before, after);
  return !before.job.steps.empty() && !after.job.steps.empty();
}

bool csv_target(std::string_view input) { return plays(input); }

bool schema_target(std::string_view input) {
  return consume([&](FrameSink& sink) {
    const Schema schema = decode_schema(input);
    require(decode_schema(encode_schema(schema)) == schema);
    sink.begin_stream(0, schema);
  });
}

bool ring_target(std::string_view input) {
  std::size_t frames = 0;
  consume([&](FrameSink& sink) {
    ring::Tap tap(ring::Reader(file_of(input)), {});
    ring::Reader& reader = tap.reader();
    require(tap.origins().size() == tap.schema().counters.size());
    sink.begin_stream(0, tap.schema());
    ring::BlockBuffer buffer;
    for (FrameBlock block; (block = tap.read_block(buffer, std::numeric_limits<Nanos>::max())).frames != 0;) {
      frames += block.frames;
      require(frames <= reader.geometry().slot_count);
      sink.frames(0, block);
    }
    FrameHeader header;
    if (reader.latest({&header})) require(header.seq < reader.status().published);
    reader.seek_latest();
    if (reader.damaged()) frames = 0;
  });
  return frames != 0;
}

bool trace_target(std::string_view input) {
  export_::TraceOutline outline;
  try {
    outline = export_::outline_trace(file_of(input));
  } catch (const Error&) {
    return false;
  }
  if (input.starts_with("\x1f\x8b")) return true;
  // An event that is put where the merger would put it is one more event.
  require(input.at(outline.events_end) == ']');
  const std::string merged = std::string(input).insert(outline.events_end, outline.events == 0 ? "{}" : ",{}");
  require(export_::outline_trace(file_of(merged)).events == outline.events + 1);
  return true;
}

bool trigger_target(std::string_view input) {
  static const Schema kStream = congestion_schema();
  try {
    const record::Trigger trigger = record::parse_trigger(input);
    require(std::isfinite(trigger.threshold) && trigger.threshold >= 0 && trigger.duration >= 0);
    record::check_trigger(trigger, {&kStream, 1});
    Topology topology;
    topology.expect(kStream);
    require(record::subject_of(trigger, kStream, topology).has_value());
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace

std::span<const Target> file_targets() {
  static constexpr Target kTargets[] = {
      {"capture", capture_target}, {"csv", csv_target},       {"frames", frames_target}, {"job", job_target},
      {"ring", ring_target},       {"schema", schema_target}, {"trace", trace_target},   {"trigger", trigger_target},
  };
  return kTargets;
}

}  // namespace rdmascope::fuzz

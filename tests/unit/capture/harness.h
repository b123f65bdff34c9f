#pragma once

#include <sys/mman.h>

#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "engine/base/fd.h"
#include "engine/capture/file.h"
#include "engine/capture/player.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::test {

inline constexpr Nanos kEpoch = 1'798'196'400 * kSecond;

struct Frame {
  FrameHeader header;
  std::vector<std::uint64_t> values;
  std::vector<Flags> flags;
  PmaView pma;

  bool operator==(const Frame& other) const {
    const auto fields = [](const Frame& f) {
      return std::tie(f.header.seq, f.header.time_ns, f.header.read_ns, f.header.lost, f.header.missed, f.header.flags,
                      f.values, f.flags, f.pma.values, f.pma.known);
    };
    return fields(*this) == fields(other);
  }
  [[nodiscard]] FrameBlock block() const { return {1, values.size(), &header, values.data(), flags.data(), &pma}; }
};

struct Stream {
  Schema schema;
  std::vector<Frame> frames;
  bool ended = false;

  bool operator==(const Stream&) const = default;
};

/// Keeps all that it is given, and throws if that breaks FrameSink's rules.
struct Collector final : FrameSink {
  std::vector<Stream> streams;

  void begin_stream(StreamId id, const Schema& schema) override {
    if (id != streams.size()) throw std::logic_error("streams are not numbered in order");
    streams.push_back({schema});
  }
  void frames(StreamId id, const FrameBlock& block) override {
    Stream& stream = streams.at(id);
    if (stream.ended || block.counters != stream.schema.counters.size()) throw std::logic_error("a stray block");
    for (std::size_t i = 0; i < block.frames; ++i) {
      stream.frames.push_back({block.headers[i],
                               {block.values_of(i), block.values_of(i + 1)},
                               {block.flags_of(i), block.flags_of(i + 1)},
                               block.pma != nullptr ? block.pma[i] : PmaView{}});
    }
  }
  void end_stream(StreamId id) override { streams.at(id).ended = true; }
};

struct Played {
  std::vector<Stream> streams;
  capture::Contents contents;
};

inline Played play_bytes(std::string_view bytes) {
  const Fd file(::memfd_create("played", 0));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  capture::File(path, capture::Existing::replace).write(bytes);
  Collector collector;
  const capture::Contents contents = capture::play(path, collector);
  return {std::move(collector.streams), contents};
}

inline Schema port_schema(const std::string& device, std::vector<Counter> counters, Nanos period = 10 * kMicrosecond) {
  return {.name = device + "/1/test",
          .host = "node1",
          .device = device,
          .port = 1,
          .source = "test",
          .rate_bps = 100'000'000'000,
          .period_ns = period,
          .counters = std::move(counters)};
}

inline Frame frame_at(std::uint64_t seq, Nanos period, std::vector<std::uint64_t> values, Flags flags = 0) {
  const std::vector<Flags> each(values.size(), flags);
  return {{.seq = seq, .time_ns = kEpoch + static_cast<Nanos>(seq) * period, .flags = flags}, std::move(values), each};
}

}  // namespace rdmascope::test

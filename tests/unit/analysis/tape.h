#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "engine/analysis/analyzer.h"
#include "engine/model/catalog.h"

/// Streams made from curves, for the tests of the analysis.
namespace rdmascope::analysis {

inline constexpr Nanos kStart = 1'798'168'320 * kSecond;
inline constexpr double kLine = 12.5e9;  // Bytes a second.

/// A total, by the time since the start.
using Curve = std::function<double(Nanos)>;

inline Curve steady(double per_second) {
  return [=](Nanos time) { return per_second * to_seconds(time); };
}

inline Curve raised(Nanos from, Nanos to, double per_second, double usually = 0) {
  return [=](Nanos time) {
    return usually * to_seconds(time) + (per_second - usually) * to_seconds(std::clamp(time, from, to) - from);
  };
}

/// A stream's frames, to be changed at will and then played.
struct Tape {
  Schema schema;
  std::vector<FrameHeader> headers;
  std::vector<std::uint64_t> values;
  std::vector<Flags> flags;

  Tape(const std::string& source, Nanos period, Nanos length, const std::vector<std::pair<std::string, Curve>>& roles)
      : schema{.name = "nic/1/" + source,
               .host = "host",
               .device = "nic",
               .port = 1,
               .source = source,
               .rate_bps = 100'000'000'000,
               .period_ns = period} {
    for (const auto& [role, curve] : roles) {
      const Unit unit = catalog::find_role(role)->unit;
      // Time paused is counted in microseconds.
      schema.counters.push_back(
          {.name = role, .role = role, .unit = unit, .scale = {1, unit == Unit::seconds ? 1'000'000U : 1}});
    }
    for (Nanos time = 0; time <= length; time += period) {
      headers.push_back({.seq = headers.size(), .time_ns = kStart + time, .read_ns = 100});
      for (const auto& [role, curve] : roles) values.push_back(std::llround(curve(time)));
    }
    flags.resize(values.size());
  }

  void flag(std::size_t frame, Flags flag) {
    headers[frame].flags |= flag;
    std::fill_n(&flags[frame * schema.counters.size()], schema.counters.size(), flag);
  }
  void add_from(std::size_t frame, std::uint64_t amount) {
    for (std::size_t i = frame * schema.counters.size(); i < values.size(); ++i) values[i] += amount;
  }
  void feed(FrameSink& sink, StreamId id, std::size_t from, std::size_t to) const {
    const std::size_t width = schema.counters.size();
    to = std::min(to, headers.size());
    if (from < to) sink.frames(id, {to - from, width, &headers[from], &values[from * width], &flags[from * width]});
  }
};

/// Each tape in turn, `slice` of its time at once.
inline void play(const std::vector<Tape>& tapes, FrameSink& sink, Nanos slice = kSecond) {
  for (StreamId id = 0; id < tapes.size(); ++id) sink.begin_stream(id, tapes[id].schema);
  for (Nanos time = 0; time <= tapes[0].schema.period_ns * static_cast<Nanos>(tapes[0].headers.size()); time += slice) {
    for (StreamId id = 0; id < tapes.size(); ++id) {
      const Nanos period = tapes[id].schema.period_ns;
      tapes[id].feed(sink, id, (time + period - 1) / period, (time + slice + period - 1) / period);
    }
  }
}

inline Report analyze(const std::vector<Tape>& tapes, Analyzer::Options options = {}, Nanos slice = kSecond) {
  Analyzer analyzer(std::move(options));
  play(tapes, analyzer, slice);
  return analyzer.finish();
}

}  // namespace rdmascope::analysis

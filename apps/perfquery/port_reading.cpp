#include "apps/perfquery/port_reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/ring/origins.h"

namespace rdmascope::perfquery {
namespace {

constexpr Nanos kPatience = 5 * kSecond;

using Stream = ring::Feed::Stream;

class LatestFrames final : public FrameSink {
 public:
  struct Frame {
    std::vector<std::uint64_t> totals;
    std::vector<Flags> flags;
  };

  void begin_stream(StreamId /*id*/, const Schema& /*schema*/) override {}
  void frames(StreamId id, const FrameBlock& block) override {
    if (block.frames == 0) return;
    const std::size_t last = block.frames - 1;
    of[id] = {{block.values_of(last), block.values_of(last) + block.counters},
              {block.flags_of(last), block.flags_of(last) + block.counters}};
  }

  std::map<StreamId, Frame> of;
};

bool belongs(const Schema& schema, const PortName& name) {
  if (schema.port != name.port) return false;
  return name.lid ? schema.lid == name.lid : schema.scope == Scope::port;
}

std::vector<Stream> streams_of(const ring::Feed& feed, const PortName& name) {
  std::vector<Stream> streams = feed.streams();
  std::erase_if(streams, [&](const Stream& stream) { return !belongs(*stream.schema, name); });
  for (const Stream& stream : streams) {
    if (stream.schema->device == streams.front().schema->device) continue;
    throw UsageError(fmt::format("'{}' names both {} and {}; give one device", name.device,
                                 streams.front().schema->device, stream.schema->device));
  }
  return streams;
}

[[noreturn]] void no_such_port(const ring::Feed& feed, const PortName& name) {
  std::set<std::string> ports;
  for (const Schema& schema : feed.available()) {
    if (schema.port) ports.insert(schema.port_name());
  }
  throw UsageError(fmt::format("there are no counters for port {}{} of {}; ports here: {}",
                               name.lid ? fmt::format("{}:", *name.lid) : "", name.port, name.device,
                               ports.empty() ? "none" : join(std::vector(ports.begin(), ports.end()))));
}

void merge(const Stream& stream, const LatestFrames::Frame& frame, PortReading& reading) {
  std::vector<Counter>& counters = reading.schema.counters;
  for (std::size_t i = 0; i < frame.totals.size(); ++i) {
    const Counter& counter = stream.schema->counters[i];
    if (std::ranges::count(counters, counter.name, &Counter::name) != 0) continue;
    counters.push_back(counter);
    reading.totals.push_back(frame.totals[i]);
    reading.origins.push_back(ring::origin_is_ahead(stream.origins[i], frame.totals[i]) ? frame.totals[i]
                                                                                        : stream.origins[i]);
    reading.flags.push_back(frame.flags[i]);
  }
}

}  // namespace

PortName PortName::parse(std::string_view text) {
  const std::size_t slash = text.rfind('/');
  const std::string_view address = text.substr(slash + 1);
  const std::size_t colon = address.find(':');
  const bool has_lid = colon != std::string_view::npos;
  const std::uint64_t port = parse_unsigned(address.substr(colon + 1)).value_or(UINT64_MAX);
  const std::uint64_t lid = has_lid ? parse_unsigned(address.substr(0, colon)).value_or(UINT64_MAX) : 0;
  if (slash == std::string_view::npos || slash == 0 || port > UINT32_MAX || lid > UINT16_MAX) {
    throw UsageError(fmt::format(
        "'{}' is not DEV/PORT, such as mlx5_0/1, or DEV/LID:PORT for another node's; `rdmascope list` shows the ports",
        text));
  }
  PortName name{.device = std::string(text.substr(0, slash)), .port = static_cast<std::uint32_t>(port)};
  if (has_lid) name.lid = static_cast<std::uint16_t>(lid);
  return name;
}

PortReading read_port(cli::Session& session, const PortName& name) {
  LatestFrames latest;
  std::vector<Stream> streams;
  const auto has_frame = [&](const Stream& stream) { return latest.of.contains(stream.id); };
  const Nanos deadline = monotonic_now() + kPatience;
  for (bool running = true; running;) {
    running = session.pump(latest) && monotonic_now() < deadline;
    streams = streams_of(session.feed(), name);
    // The rings of an engine that has ended are played from their start.
    if (session.feed().engine_running() && std::ranges::all_of(streams, has_frame)) break;
  }
  if (streams.empty()) no_such_port(session.feed(), name);

  PortReading reading{.schema = *streams.front().schema};
  reading.schema.counters.clear();
  for (const Stream& stream : streams) {
    if (!has_frame(stream)) {
      log::warn(stream.schema->name + " has given no sample, so its counters are left out");
      continue;
    }
    if (stream.status.state != ring::WriterState::live) {
      log::warn(fmt::format("{} is {}; its values are {} old", stream.schema->name, to_string(stream.status.state),
                            format_duration(stream.status.age_ns)));
    }
    reading.schema.metadata.insert(stream.schema->metadata.begin(), stream.schema->metadata.end());
    merge(stream, latest.of[stream.id], reading);
  }
  if (reading.totals.empty())
    throw Error(reading.schema.port_name() + " could not be read; `rdmascope doctor` says why");
  return reading;
}

}  // namespace rdmascope::perfquery

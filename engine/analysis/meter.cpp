#include "engine/analysis/meter.h"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>
#include <utility>

#include "engine/analysis/cadence.h"
#include "engine/analysis/channel.h"
#include "engine/base/error.h"

namespace rdmascope::analysis {
namespace {

constexpr Nanos kBeforeTime = std::numeric_limits<Nanos>::min() / 2;
/// Frames are judged this many at a time, which keeps them and their intervals in the cache.
constexpr std::size_t kBatchFrames = 1024;
/// A clock that goes back by less than this only costs the frames until it has caught up.
constexpr Nanos kClockStep = 100 * kMillisecond;
/// A longer gap is a clock that was set, as from 1970. Sums and multiples of shorter ones cannot overflow.
constexpr Nanos kLongestGap = 365 * 86400 * kSecond;
/// After this long without a word from a signal's best source, a worse one will do.
constexpr Nanos kSilence = 5 * kSecond;
/// A stand-in role is preferred only if it is read this many times as often.
constexpr Nanos kStandInHandicap = 4;
/// Each stream of a port is weighed against all the others.
constexpr std::size_t kMostStreamsOfAPort = 256;

struct Stream {
  PortInfo* port;
  Schema schema;
  Cadence cadence;
  std::vector<Channel> channels;
  std::uint64_t next_seq = 0;
  bool resumed = false;  ///< It has the state of an ended stream, whose frames its own may or may not continue.
  std::optional<Nanos> predecessor_ended_ns;  ///< Until its first frame, if it took over from another writer.

  [[nodiscard]] bool goes_on_with(const FrameHeader& frame) const {
    const auto since = static_cast<double>(frame.time_ns - cadence.last_ns());
    const double periods = 4 * (1 + static_cast<double>(frame.lost) + frame.missed);
    return frame.seq - frame.lost == next_seq && since > 0 && since < periods * static_cast<double>(cadence.period());
  }

  /// The less, the better it is as the source of the channel's signal.
  [[nodiscard]] Nanos coarseness(const Channel& channel) const {
    const bool stand_in = channel.sum().role != to_string(channel.signal()) || channel.sum().partial;
    return channel.resolution(cadence.period()) * (stand_in ? kStandInHandicap : 1);
  }
};

struct Joint {
  std::vector<Stream*> live;
  std::map<std::string, std::unique_ptr<Stream>> ended;
  std::map<std::string, Nanos> read_until;  ///< By stream name.
};

std::vector<Channel> channels_of(const Schema& schema, const SignalSet& wanted) {
  const std::vector<RoleSum> sums = role_sums(schema.counters, PartialRoles::include);
  std::vector<Channel> channels;
  for (const SignalDef& def : kSignals) {
    if (!wanted[index_of(def.signal)]) continue;
    for (const std::string_view role : def.roles) {
      const auto sum = std::ranges::find(sums, role, &RoleSum::role);
      if (sum == sums.end() || sum->gauge) continue;
      Nanos refresh = 0;
      for (const std::uint32_t counter : sum->counters)
        refresh = std::max(refresh, schema.counters[counter].refresh_ns);
      channels.emplace_back(def.signal, *sum, refresh, schema.rate_bps);
      break;
    }
  }
  return channels;
}

/// Counts the frames in which a signal is flagged.
void count_flags(const Stream& stream, const FrameBlock& block, Faults& faults) {
  for (std::size_t frame = 0; frame < block.frames; ++frame) {
    if (block.headers[frame].flags == 0) continue;
    Flags flags = 0;
    for (const Channel& channel : stream.channels) {
      // The jumps of a stale counter look implausible, and are not.
      const Flags excused = channel.learnt_refresh() != 0 ? kUncertain : 0;
      for (const std::uint32_t counter : channel.sum().counters) flags |= block.flags_of(frame)[counter] & ~excused;
    }
    faults.resets += (flags & kReset) != 0 ? 1 : 0;
    faults.missing += (flags & kMissing) != 0 ? 1 : 0;
    faults.saturated += (flags & kSaturated) != 0 ? 1 : 0;
    faults.uncertain += (flags & kUncertain) != 0 ? 1 : 0;
  }
}

/// What is left of `intervals` after `time`. Where files overlap, the rest has been passed on already.
std::span<const Interval> after(std::span<Interval> intervals, Nanos time) {
  while (!intervals.empty() && intervals.front().end_ns <= time) intervals = intervals.subspan(1);
  if (!intervals.empty() && intervals.front().start_ns < time) {
    Interval& cut = intervals.front();
    cut.amount *= static_cast<double>(cut.end_ns - time) / static_cast<double>(cut.length());
    cut.start_ns = time;
  }
  return intervals;
}

bool is_clock_step(Nanos from, Nanos to) { return to < from - kClockStep || to - from > kLongestGap; }

FrameBlock slice(const FrameBlock& block, std::size_t first, std::size_t count) {
  return {.frames = count,
          .counters = block.counters,
          .headers = block.headers + first,
          .values = block.values_of(first),
          .flags = block.flags_of(first)};
}

}  // namespace

struct Meter::State {
  IntervalSink& sink;
  Options options;
  std::deque<PortInfo> ports;
  std::deque<Joint> joints;
  std::map<std::pair<std::string, std::string>, PortId> ids;
  std::unordered_map<StreamId, std::unique_ptr<Stream>> streams;
  std::vector<Interval> ready;

  PortInfo& port_of(const Schema& schema) {
    const auto [entry, added] = ids.try_emplace({schema.host, schema.port_name()}, static_cast<PortId>(ports.size()));
    if (added) {
      ports.push_back({.id = entry->second,
                       .host = schema.host,
                       .device = schema.device,
                       .port = schema.port,
                       .name = schema.port_name()});
      joints.emplace_back();
      for (SignalSource& source : ports.back().signals.items) source.until_ns = kBeforeTime;
    }
    return ports[entry->second];
  }

  [[nodiscard]] bool outdone(const Stream& stream, const Channel& channel) const {
    const PortInfo& port = *stream.port;
    const Nanos heard = std::max(port.signals[channel.signal()].until_ns, port.first_ns);
    for (const Stream* other : joints[port.id].live) {
      if (other == &stream || stream.cadence.last_ns() - heard > kSilence + 2 * other->cadence.period()) continue;
      const auto rival = std::ranges::find(other->channels, channel.signal(), &Channel::signal);
      if (rival != other->channels.end() && other->coarseness(*rival) * 3 < stream.coarseness(channel) * 2) return true;
    }
    return false;
  }

  void pass_on(Stream& stream, Channel& channel, bool last) {
    channel.take(ready, last);
    if (outdone(stream, channel)) return;
    SignalSource& source = stream.port->signals[channel.signal()];
    if (source.role != channel.sum().role) source.role = channel.sum().role;
    source.resolution_ns = channel.resolution(stream.cadence.period());
    source.stale = channel.learnt_refresh() != 0;
    source.held_ns = channel.held();
    const std::span<const Interval> intervals = after(ready, source.until_ns);
    if (intervals.empty()) return;
    source.until_ns = intervals.back().end_ns;
    sink.intervals(*stream.port, channel.signal(), intervals);
  }

  void drain(Stream& stream) {
    for (Channel& channel : stream.channels) pass_on(stream, channel, true);
  }

  static void restart(Stream& stream) {
    stream.cadence.restart();
    for (Channel& channel : stream.channels) channel.restart();
  }

  void step_clock(Stream& stream) {
    drain(stream);
    restart(stream);
    PortInfo& port = *stream.port;
    ++port.faults.clock_steps;
    sink.clock_stepped(port);
    for (SignalSource& source : port.signals.items) source.until_ns = kBeforeTime;
    joints[port.id].read_until.clear();
  }

  void count_frames(const Stream& stream, std::span<const FrameHeader> headers) {
    PortInfo& port = *stream.port;
    Nanos& until = joints[port.id].read_until.try_emplace(stream.schema.name, kBeforeTime).first->second;
    const auto known = std::ranges::find_if(headers, [&](const FrameHeader& frame) { return frame.time_ns > until; });
    port.faults.repeated += static_cast<std::uint64_t>(known - headers.begin());
    port.first_ns = port.frames == 0 ? headers.front().time_ns : std::min(port.first_ns, headers.front().time_ns);
    port.frames += static_cast<std::uint64_t>(headers.end() - known);
    const bool stepped = joints[port.id].read_until.size() == 1 && until == kBeforeTime;
    until = std::max(until, stream.cadence.last_ns());
    port.last_ns = stepped ? until : std::max(port.last_ns, until);
  }

  void read(Stream& stream, const FrameBlock& block) {
    const std::span headers(block.headers, block.frames);
    const std::span<const Beat> beats = stream.cadence.judge(headers, stream.port->faults);
    const bool flagged = std::ranges::any_of(headers, [](const FrameHeader& frame) { return frame.flags != 0; });
    count_frames(stream, headers);
    // Byte counters come first, and tell soonest whether the stream is stale.
    std::size_t traffic = 0;
    for (Channel& channel : stream.channels) {
      const bool bytes = definition(channel.signal()).unit == Unit::bytes;
      channel.read(block, beats, stream.cadence.period(), std::span(stream.channels).first(traffic), flagged);
      pass_on(stream, channel, false);
      traffic += bytes ? 1 : 0;
    }
    if (flagged) count_flags(stream, block, stream.port->faults);
    stream.next_seq = headers.back().seq + 1;
    sink.block_done(*stream.port);
  }

  void refresh_liveness(PortInfo& port) {
    port.live = !joints[port.id].live.empty();
    for (SignalSource& source : port.signals.items) source.live = false;
    for (const Stream* stream : joints[port.id].live) {
      for (const Channel& channel : stream->channels) {
        SignalSource& source = port.signals[channel.signal()];
        if (!source.present) {
          source.role = channel.sum().role;
          source.resolution_ns = channel.resolution(stream->cadence.period());
        }
        source.present = source.live = true;
      }
    }
  }
};

Meter::Meter(IntervalSink& sink, Options options) : state_(new State{.sink = sink, .options = options}) {}

Meter::~Meter() = default;

const std::deque<PortInfo>& Meter::ports() const noexcept { return state_->ports; }

void Meter::begin_stream(StreamId id, const Schema& schema) {
  if (!schema.label.empty()) return;
  std::vector<Channel> channels = channels_of(schema, state_->options.signals);
  if (channels.empty()) return;
  PortInfo& port = state_->port_of(schema);
  if (schema.rate_bps != 0) port.rate_bps = schema.rate_bps;
  if (schema.link_layer != LinkLayer::unknown) port.link_layer = schema.link_layer;
  port.simulated |= schema.simulated;

  Joint& joint = state_->joints[port.id];
  if (joint.live.size() == kMostStreamsOfAPort) {
    throw Error("cannot analyse " + port.name + ": it has more than " + std::to_string(kMostStreamsOfAPort) +
                " streams at once; give different ports different hosts, devices or numbers");
  }
  auto earlier = joint.ended.extract(schema.name);
  std::unique_ptr<Stream>& stream = state_->streams[id];
  if (earlier && earlier.mapped()->schema == schema) {
    stream = std::move(earlier.mapped());
    stream->resumed = true;
  } else {
    stream = std::make_unique<Stream>(Stream{&port, schema, Cadence(schema.period_ns), std::move(channels)});
    if (earlier && earlier.mapped()->cadence.started() && !state_->options.may_overlap) {
      stream->predecessor_ended_ns = earlier.mapped()->cadence.last_ns();
    }
  }
  joint.live.push_back(stream.get());
  state_->refresh_liveness(port);
}

void Meter::frames(StreamId id, const FrameBlock& block) {
  const auto found = state_->streams.find(id);
  if (found == state_->streams.end() || block.frames == 0) return;
  Stream& stream = *found->second;
  if (std::exchange(stream.resumed, false)) {
    // The next file of a rotation goes on with the next frame of the same writer. Anything else has other totals.
    if (!stream.goes_on_with(block.headers[0])) State::restart(stream);
  }
  // A writer's own times never fall, so this is how a clock that was set back shows in its frames.
  const auto ended = std::exchange(stream.predecessor_ended_ns, std::nullopt);
  if (ended && is_clock_step(*ended, block.headers[0].time_ns)) state_->step_clock(stream);
  for (std::size_t first = 0; first < block.frames;) {
    const FrameHeader* headers = block.headers + first;
    if (stream.cadence.started() && is_clock_step(stream.cadence.last_ns(), headers[0].time_ns))
      state_->step_clock(stream);
    const std::size_t most = std::min(kBatchFrames, block.frames - first);
    std::size_t count = 1;
    while (count < most && !is_clock_step(headers[count - 1].time_ns, headers[count].time_ns)) ++count;
    state_->read(stream, slice(block, first, count));
    first += count;
  }
}

void Meter::end_stream(StreamId id) {
  auto entry = state_->streams.extract(id);
  if (!entry) return;
  Stream& stream = *entry.mapped();
  PortInfo& port = *stream.port;
  state_->drain(stream);
  Joint& joint = state_->joints[port.id];
  std::erase(joint.live, &stream);
  joint.ended[stream.schema.name] = std::move(entry.mapped());
  state_->refresh_liveness(port);
  state_->sink.block_done(port);
}

void Meter::end_all() {
  while (!state_->streams.empty()) end_stream(state_->streams.begin()->first);
  for (Joint& joint : state_->joints) joint.ended.clear();
}

}  // namespace rdmascope::analysis

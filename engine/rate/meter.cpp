#include "engine/rate/meter.h"

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "engine/base/error.h"
#include "engine/model/topology.h"
#include "engine/rate/adder.h"
#include "engine/rate/channel.h"

namespace rdmascope::rate {
namespace {

/// Frames are judged this many at a time, which keeps them and their intervals in the cache.
constexpr std::size_t kBatchFrames = 1024;
/// A clock that goes back by less than this only costs the frames until it has caught up.
constexpr Nanos kSmallestStepBack = 100 * kMillisecond;
/// A longer gap is a clock that was set, as from 1970. Sums and multiples of shorter ones cannot overflow.
constexpr Nanos kLongestGap = 365 * 86400 * kSecond;
/// A stand-in role is preferred only if it is read this many times as often.
constexpr Nanos kStandInHandicap = 4;
constexpr std::size_t kMostStreamsOfAPort = 256;

struct Stream {
  StreamId index = 0;  ///< Its number in the topology.
  Schema schema;
  SampleClock clock;
  std::vector<Channel> channels;    ///< One a role, bytes first.
  std::vector<PortId> ports;        ///< Those that it counts for.
  std::vector<PortId> readers;      ///< Those that take some signal from it.
  unsigned open = 0;                ///< How many of the feeder's streams it stands for at the moment.
  std::optional<StreamId> current;  ///< The one whose frames came last.
  std::uint64_t next_seq = 0;
  StreamReadings readings;

  [[nodiscard]] Channel* find(std::string_view role) {
    const auto found = std::ranges::find(channels, role, [](const Channel& one) { return one.sum().role; });
    return found == channels.end() ? nullptr : &*found;
  }
};

struct Feed {
  const Stream* stream;
  Channel* channel;

  [[nodiscard]] Nanos resolution_ns() const { return channel->resolution_ns(stream->clock.period()); }
  bool operator==(const Feed&) const = default;
};

/// Where one signal of one port comes from.
struct Route {
  std::vector<Feed> feeds;  ///< The parts of the adder if there is one. Otherwise alternatives, the best first.
  std::optional<Adder> adder;
  std::string owner;
  /// Until it has served this far, the signal is described as before. See Change::ended.
  Nanos settled_ns = kBeforeTime;

  [[nodiscard]] const Feed& coarsest() const { return *std::ranges::max_element(feeds, {}, &Feed::resolution_ns); }
};

/// Why signals are routed anew.
enum class Change : std::uint8_t {
  begun,
  /// A stream has ended. Its stand-in may be about to end too, or the stream to go on under another schema. The last
  /// samples of a stand-in must not make the whole signal pass for faster, slower or the port's own.
  ended,
};

/// Without wire counters, a shared link's load is that of its functions together.
constexpr std::array<std::pair<Signal, std::string_view>, 2> kLoads{
    {{Signal::wire_rx_bytes, "rx_bytes"}, {Signal::wire_tx_bytes, "tx_bytes"}}};

/// Joins neighbours into intervals of at most `longest`. A sum has an edge wherever any of its parts has one.
void coalesce(std::vector<Interval>& intervals, Nanos longest) {
  auto last = intervals.begin();
  for (const Interval& next : std::span(intervals).subspan(1)) {
    if (next.start_ns == last->end_ns && next.trust == last->trust && next.end_ns - last->start_ns <= longest) {
      *last = {last->start_ns, next.end_ns, last->amount + next.amount, next.trust};
    } else {
      *++last = next;
    }
  }
  intervals.erase(last + 1, intervals.end());
}

bool is_clock_step(Nanos from, Nanos to) { return to < from - kSmallestStepBack || to - from > kLongestGap; }

FrameBlock slice(const FrameBlock& block, std::size_t first, std::size_t count) {
  return {count, block.counters, block.headers + first, block.values_of(first), block.flags_of(first)};
}

std::vector<Channel> channels_of(const Schema& schema, const SignalSet& wanted) {
  std::vector<Channel> channels;
  for (RoleSum& sum : role_sums(schema.counters, PartialRoles::include)) {
    const auto def = std::ranges::find_if(kSignals, [&](const SignalDef& one) {
      return wanted[index_of(one.signal)] && std::ranges::find(one.roles, sum.role) != one.roles.end();
    });
    if (sum.gauge || def == kSignals.end()) continue;
    sum.unit = def->unit;
    channels.emplace_back(std::move(sum), schema, Channel::Latency::allowed);
  }
  std::ranges::stable_partition(channels, &Channel::counts_bytes);
  return channels;
}

Faults count_flags(const Stream& stream, const FrameBlock& block) {
  Faults faults;
  for (std::size_t frame = 0; frame < block.frames; ++frame) {
    if (block.headers[frame].flags == 0) continue;
    Flags flags = 0;
    for (const Channel& channel : stream.channels) {
      const Flags excused = channel.estimated_refresh_ns() != 0 ? kUncertain : 0;
      for (const std::uint32_t counter : channel.sum().counters) flags |= block.flags_of(frame)[counter] & ~excused;
    }
    faults.resets += (flags & kReset) != 0 ? 1 : 0;
    faults.missing += (flags & kMissing) != 0 ? 1 : 0;
    faults.saturated += (flags & kSaturated) != 0 ? 1 : 0;
    faults.uncertain += (flags & kUncertain) != 0 ? 1 : 0;
  }
  return faults;
}

}  // namespace

LinkState link_state_of(const Metadata& metadata) {
  const auto state = metadata.find("state");
  if (state == metadata.end() || state->second.find(':') != 1) return LinkState::unknown;
  const char digit = state->second[0];
  return digit >= '1' && digit <= '4' ? static_cast<LinkState>(digit - '0') : LinkState::unknown;
}

struct Meter::State {
  struct Link {
    std::vector<PortId> ports;
    std::array<Route, kLoads.size()> loads;  ///< Added up once for all its ports, which may be hundreds.
  };
  struct Port {
    PerSignal<Route> routes;
    Link* link = nullptr;
    std::vector<Stream*> streams;  ///< The open ones that count for it.
  };

  IntervalSink& sink;
  Options options;
  Topology topology;
  std::deque<PortInfo> infos;
  std::deque<Port> ports;
  std::map<Topology::Row, PortId> port_ids;
  std::map<Topology::Row, Link> links;                        ///< By host and link.
  std::map<Topology::Row, std::list<Stream>> streams_of_row;  ///< Ended ones too, which may go on.
  std::unordered_map<StreamId, std::pair<Stream*, Schema>> by_id;
  std::unordered_map<StreamId, Stream*> by_index;
  StreamId next_index = 0;
  std::vector<Stream*> unrouted;  ///< Begun since the last frames.
  std::vector<Interval> ready;
  std::vector<Interval> joined;
  std::vector<Hint> hints;

  // Joining streams into ports.

  [[nodiscard]] std::vector<Feed> feeds_of(const Topology::Join& join, std::string_view role) const {
    std::vector<Feed> feeds;
    for (const std::vector<StreamId>& part : join.parts) {
      for (const StreamId index : std::span(part).first(join.parts.size() > 1 ? 1 : part.size())) {
        Stream* stream = by_index.at(index);
        feeds.push_back({stream, stream->find(role)});
      }
    }
    return feeds;
  }

  struct Choice {
    std::vector<Feed> feeds;
    std::size_t parts = 0;
    std::size_t members = 0;
    std::string owner;
  };

  [[nodiscard]] Choice choose(const Topology::Row& row, const SignalDef& def) const {
    Choice best;
    for (const std::string_view role : def.roles) {
      const Topology::Join join = topology.join(row, role);
      // The whole link's bytes cannot stand in for one function's.
      if (join.parts.empty() || (!join.owner.empty() && is_link_role(role) && !is_link_role(def.roles[0]))) continue;
      std::vector<Feed> feeds = feeds_of(join, role);
      if (best.parts == 0 || feeds[0].resolution_ns() * kStandInHandicap < best.feeds[0].resolution_ns()) {
        best = {std::move(feeds), join.parts.size(), join.members, join.owner};
      }
    }
    return best;
  }

  PortId add_port(const Topology::Row& row) {
    const Schema& schema = topology.describe(row);
    const auto id = static_cast<PortId>(infos.size());
    infos.push_back({.id = id, .host = row.first, .device = schema.device, .port = schema.port, .name = row.second});
    ports.emplace_back();
    return port_ids[row] = id;
  }

  static void describe(PortInfo& port, const Schema& schema) {
    if (schema.rate_bps != 0) port.rate_bps = schema.rate_bps;
    if (schema.link_layer != LinkLayer::unknown) port.link_layer = schema.link_layer;
    port.simulated |= schema.simulated;
    const LinkState state = link_state_of(schema.metadata);
    if (state != LinkState::unknown && schema.scope != Scope::member) port.state = state;
    port.was_active |= port.state == LinkState::active;
  }

  /// Has `source` tell of `route`, which is new to it.
  static void adopt(SignalSource& source, Route& route, Change change) {
    if (source.until_ns == kBeforeTime) {
      source.owner = route.owner;
    } else if (change == Change::ended) {
      const Nanos samples = 2 * std::max(source.resolution_ns, route.coarsest().resolution_ns());
      route.settled_ns = std::max(route.settled_ns, source.until_ns + samples);
    }
    if (!std::exchange(source.present, true)) note_source(source, route.feeds[0]);
  }

  void route_port(PortInfo& info, Change change) {
    Port& port = ports[info.id];
    info.live = !port.streams.empty();
    info.link_active = info.state == LinkState::active;
    for (const SignalDef& def : kSignals) {
      if (!options.signals[index_of(def.signal)]) continue;
      Choice choice = info.live ? choose({info.host, info.name}, def) : Choice{};
      Route& route = port.routes[def.signal];
      if (choice.feeds == route.feeds) continue;
      if (route.adder) {
        route.adder->take(joined, true);
        deliver(info, def.signal, joined);
      }
      route = {std::move(choice.feeds), choice.parts > 1 ? std::optional(Adder(choice.parts, def.unit)) : std::nullopt,
               choice.owner};
      SignalSource& source = info.signals[def.signal];
      source.live = !route.feeds.empty();
      if (!source.live) continue;
      for (const Feed& feed : route.feeds) {
        std::vector<PortId>& readers = by_index.at(feed.stream->index)->readers;
        if (std::ranges::find(readers, info.id) == readers.end()) readers.push_back(info.id);
      }
      source.members = std::max(source.members, choice.members);
      adopt(source, route, change);
    }
  }

  void route_load(const Link& link, Route& load, Signal signal, std::string_view role, Change change) {
    const auto has_counter = [&](PortId id) { return !ports[id].routes[signal].feeds.empty(); };
    std::vector<Feed> feeds;
    for (const PortId id : link.ports) {
      const Topology::Join join = topology.join({infos[id].host, infos[id].name}, role);
      if (join.parts.size() == 1 && join.owner.empty()) feeds.push_back(feeds_of(join, role).front());
    }
    if (feeds.size() < 2 || std::ranges::any_of(link.ports, has_counter)) feeds.clear();
    if (feeds != load.feeds) {
      if (load.adder) deliver_load(link, load, signal, true);
      load = {feeds, feeds.empty() ? std::nullopt : std::optional(Adder(feeds.size(), Unit::bytes))};
    }
    for (const PortId id : link.ports) {
      if (has_counter(id)) continue;
      SignalSource& source = infos[id].signals[signal];
      const bool was_live = std::exchange(source.live, infos[id].live && load.adder);
      if (source.live && !was_live) adopt(source, load, change);
    }
  }

  void route_link(Link& link, Change change) {
    const bool active =
        std::ranges::any_of(link.ports, [&](PortId id) { return infos[id].state == LinkState::active; });
    for (const PortId id : link.ports) infos[id].link_active = active;
    for (std::size_t i = 0; i < kLoads.size(); ++i) {
      const auto [signal, role] = kLoads[i];
      if (options.signals[index_of(signal)]) route_load(link, link.loads[i], signal, role, change);
    }
  }

  void route(const std::set<PortId>& changed, Change change) {
    std::set<Link*> changed_links;
    for (const PortId id : changed) {
      PortInfo& info = infos[id];
      info.link = topology.describe({info.host, info.name}).link;
      Link* link = info.link.empty() || !info.port ? nullptr : &links[{info.host, info.link}];
      Link* before = std::exchange(ports[id].link, link);
      if (before != link && before != nullptr) {
        std::erase(before->ports, id);
        for (const auto& [signal, role] : kLoads) info.signals[signal].live = !ports[id].routes[signal].feeds.empty();
      }
      if (before != link && link != nullptr) link->ports.push_back(id);
      changed_links.insert({before, link});
      route_port(info, change);
    }
    changed_links.erase(nullptr);
    for (Link* link : changed_links) route_link(*link, change);
  }

  /// Gives the streams that have begun their ports, and routes the signals of every port that they bear on.
  void route_new_streams() {
    std::set<Topology::Row> rows;
    for (Stream* stream : unrouted) rows.merge(topology.rows_near(stream->schema));
    for (const Topology::Row& own : std::set(rows)) {
      for (Stream& stream : streams_of_row[own]) {
        if (stream.open != 0) attach(stream, rows);
      }
    }
    for (const Stream* stream : std::exchange(unrouted, {})) {
      for (const PortId id : stream->ports) describe(infos[id], stream->schema);
    }
    std::set<PortId> changed;
    for (const Topology::Row& row : rows) {
      if (const auto known = port_ids.find(row); known != port_ids.end()) changed.insert(known->second);
    }
    route(changed, Change::begun);
  }

  void detach(Stream& stream) {
    for (const PortId id : std::exchange(stream.ports, {})) std::erase(ports[id].streams, &stream);
  }

  void attach(Stream& stream, std::set<Topology::Row>& rows) {
    detach(stream);
    for (const Topology::Row& row : topology.rows_of(stream.schema)) {
      const auto known = port_ids.find(row);
      stream.ports.push_back(known != port_ids.end() ? known->second : add_port(row));
      ports[stream.ports.back()].streams.push_back(&stream);
      rows.insert(row);
    }
  }

  // Passing intervals on.

  static void note_source(SignalSource& source, const Feed& feed) {
    if (source.role != feed.channel->sum().role) source.role = feed.channel->sum().role;
    source.resolution_ns = feed.resolution_ns();
    source.stale = feed.channel->estimated_refresh_ns() != 0;
  }

  /// Leaves out what another stream has delivered already.
  void deliver(PortInfo& port, Signal signal, std::span<const Interval> intervals) {
    Nanos& until = port.signals[signal].until_ns;
    while (!intervals.empty() && intervals.front().end_ns <= until) intervals = intervals.subspan(1);
    if (intervals.empty()) return;
    const Nanos from = std::exchange(until, intervals.back().end_ns);
    if (const Interval& first = intervals.front(); first.start_ns < from) {
      const Interval rest{from, first.end_ns, first.rate() * to_seconds(first.end_ns - from), first.trust};
      sink.intervals(port, signal, {&rest, 1});
      intervals = intervals.subspan(1);
    }
    if (!intervals.empty()) sink.intervals(port, signal, intervals);
  }

  /// Whether an alternative is to be used: all that are better have fallen silent.
  static bool takes_over(const PortInfo& port, const Route& route, std::size_t index) {
    return std::ranges::all_of(std::span(route.feeds).first(index), [&](const Feed& better) {
      const Nanos heard = better.stream->clock.started() ? better.stream->clock.last_ns() : port.first_ns;
      return route.feeds[index].stream->clock.last_ns() - heard > kStallTimeout + 2 * better.resolution_ns();
    });
  }

  /// A stream that counts for several ports does so because they are on one link.
  [[nodiscard]] Link* link_of(const Stream& stream) const {
    return stream.ports.empty() ? nullptr : ports[stream.ports[0]].link;
  }

  void deliver_load(const Link& link, Route& load, Signal signal, bool all) {
    load.adder->take(joined, all);
    if (joined.empty()) return;
    const Feed& coarsest = load.coarsest();
    coalesce(joined, coarsest.resolution_ns());
    for (const PortId id : link.ports) {
      SignalSource& source = infos[id].signals[signal];
      if (!source.live || !ports[id].routes[signal].feeds.empty()) continue;
      if (!all && source.until_ns >= load.settled_ns) {
        note_source(source, coarsest);
        source.owner.clear();
      }
      deliver(infos[id], signal, joined);
    }
  }

  void add_to_loads(Link& link, const Feed& feed) {
    for (std::size_t i = 0; i < kLoads.size(); ++i) {
      Route& load = link.loads[i];
      const auto part = std::ranges::find(load.feeds, feed);
      if (part == load.feeds.end()) continue;
      load.adder->add(static_cast<std::size_t>(part - load.feeds.begin()), ready);
      deliver_load(link, load, kLoads[i].first, false);
    }
  }

  void pass_on(const Stream& stream, Channel& channel, bool all) {
    channel.take(ready, all);
    const Feed feed{&stream, &channel};
    if (Link* link = link_of(stream); link != nullptr && channel.counts_bytes()) add_to_loads(*link, feed);
    for (const PortId id : stream.readers) {
      for (const SignalDef& def : kSignals) {
        Route& route = ports[id].routes[def.signal];
        const auto index = static_cast<std::size_t>(std::ranges::find(route.feeds, feed) - route.feeds.begin());
        if (index == route.feeds.size() || (!route.adder && !takes_over(infos[id], route, index))) continue;
        if (route.adder) {
          route.adder->add(index, ready);
          route.adder->take(joined, false);
        }
        const std::vector<Interval>& intervals = route.adder ? joined : ready;
        SignalSource& source = infos[id].signals[def.signal];
        if ((index == 0 || !intervals.empty()) && source.until_ns >= route.settled_ns) {
          note_source(source, route.adder ? route.coarsest() : feed);
          if (route.owner.empty()) source.owner.clear();
        }
        deliver(infos[id], def.signal, intervals);
      }
    }
  }

  void drain(Stream& stream) {
    for (Channel& channel : stream.channels) pass_on(stream, channel, true);
  }

  /// A sum ends with any of its parts, and what the others hold back would then come too late to count.
  void drain_fellow_parts(const Stream& stream) {
    for (const PortId id : stream.readers) {
      for (const Route& route : ports[id].routes.items) {
        if (!route.adder || std::ranges::count(route.feeds, &stream, &Feed::stream) == 0) continue;
        for (const Feed& feed : route.feeds) pass_on(*feed.stream, *feed.channel, true);
      }
    }
  }

  // Reading frames.

  [[nodiscard]] bool is_fastest(const Stream& stream, PortId id) const {
    return &stream == std::ranges::min(ports[id].streams, {}, [](const Stream* one) { return one->schema.period_ns; });
  }

  void restart(Stream& stream) {
    drain(stream);
    stream.clock.restart();
    for (Channel& channel : stream.channels) channel.restart();
  }

  void step_clock(Stream& stream, Nanos to) {
    const Nanos from = stream.clock.last_ns();
    restart(stream);
    if (Link* link = link_of(stream)) {
      for (Route& load : link->loads) {
        load.settled_ns = kBeforeTime;
        if (load.adder) load.adder.emplace(load.feeds.size(), Unit::bytes);
      }
    }
    for (const PortId id : stream.readers) {
      PortInfo& port = infos[id];
      if (is_clock_step(port.last_ns, to)) {  // Unless another of its streams showed the step first.
        ++port.faults.clock_steps;
        port.stepped_ns += to - from;
        port.last_ns = to;
      }
      sink.clock_stepped(port);
      for (const SignalDef& def : kSignals) {
        port.signals[def.signal].until_ns = kBeforeTime;
        Route& route = ports[id].routes[def.signal];
        route.settled_ns = kBeforeTime;
        if (route.adder) route.adder.emplace(route.feeds.size(), def.unit);
      }
    }
  }

  void count_frames(const Stream& stream, const FrameBlock& block) {
    const SampleClock::Tally& tally = stream.clock.tally();
    for (const PortId id : stream.ports) {
      PortInfo& port = infos[id];
      const bool first = port.frames == 0;
      port.first_ns = first ? block.headers[0].time_ns : std::min(port.first_ns, block.headers[0].time_ns);
      port.last_ns = first ? stream.clock.last_ns() : std::max(port.last_ns, stream.clock.last_ns());
      port.frames += block.frames;
      port.faults.lost += tally.lost;
      port.faults.late += tally.late;
      port.faults.missed += tally.missed;
      if (!is_fastest(stream, id)) continue;
      port.unobserved_ns += tally.unobserved_ns;
      port.stepped_ns += tally.stepped_ns;
      port.faults.clock_steps += tally.stepped_ns != 0 ? 1 : 0;
    }
  }

  void read(Stream& stream, const FrameBlock& block) {
    hints.assign(block.frames, Hint::nothing);
    Channel::Input input{block, stream.clock.judge({block.headers, block.frames}), hints, stream.clock.period()};
    count_frames(stream, block);
    for (Channel& channel : stream.channels) {
      channel.read(input);
      pass_on(stream, channel, false);
      if (channel.counts_bytes())
        input.stream_refresh_ns = std::max(input.stream_refresh_ns, channel.estimated_refresh_ns());
    }
    const Faults flagged = count_flags(stream, block);
    stream.readings.read(block);
    for (const PortId id : stream.ports) {
      stream.readings.add_to(infos[id].readings, infos[id].settings);
      for (const auto member : {&Faults::resets, &Faults::missing, &Faults::saturated, &Faults::uncertain}) {
        infos[id].faults.*member += flagged.*member;
      }
    }
    stream.next_seq = block.headers[block.frames - 1].seq + 1;
    for (const PortId id : stream.readers) sink.block_done(infos[id]);
  }

  /// The stream's frames now come under another id. Returns how many of `block` were seen already.
  std::size_t resume(Stream& stream, StreamId id, const FrameBlock& block) {
    std::size_t seen = 0;
    if (stream.clock.started() && options.may_overlap) {
      while (seen < block.frames && block.headers[seen].time_ns <= stream.clock.last_ns()) ++seen;
      for (const PortId port : stream.ports) infos[port].faults.repeated += seen;
    }
    if (seen > 0 && block.headers[seen - 1].time_ns == stream.clock.last_ns()) {
      for (Channel& channel : stream.channels) channel.rebase(block.values_of(seen - 1));
      stream.next_seq = block.headers[seen - 1].seq + 1;
    } else if (seen == block.frames) {
      return seen;
    } else if (const FrameHeader& next = block.headers[seen]; stream.clock.started()) {
      // A writer's own times never fall, so a new writer is where a clock that was set back shows.
      if (is_clock_step(stream.clock.last_ns(), next.time_ns)) step_clock(stream, next.time_ns);
      if (next.seq - next.lost != stream.next_seq) restart(stream);
    }
    stream.current = id;
    stream.readings.restart();
    if (const Schema& schema = by_id.at(id).second; schema != stream.schema) {
      close(stream);
      open(stream, schema);
      route_new_streams();
    }
    return seen;
  }

  /// The stream that `schema` goes on with, or a new one. Null if it has no signal and no gauge.
  Stream* stream_for(const Schema& schema) {
    std::vector<Channel> channels = channels_of(schema, options.signals);
    if ((channels.empty() && !StreamReadings::has_gauge(schema)) || counts_queues(schema.scope)) return nullptr;
    std::list<Stream>& known = streams_of_row[Topology::row_of(schema)];
    std::optional<SampleClock> clock;
    for (auto stream = known.begin(); stream != known.end(); ++stream) {
      if (stream->schema.name != schema.name) continue;
      if (stream->schema.counters == schema.counters) return &*stream;
      if (stream->open != 0) continue;
      if (!options.may_overlap) clock = stream->clock;  // To see whether the clock was set back meanwhile.
      known.erase(stream);
      break;
    }
    if (known.size() == kMostStreamsOfAPort) {
      throw Error("cannot analyse " + schema.port_name() + ": it has more than " + std::to_string(kMostStreamsOfAPort) +
                  " streams; give different ports different hosts, devices or numbers");
    }
    return &known.emplace_back(Stream{next_index++, schema, clock.value_or(SampleClock(schema)), std::move(channels)});
  }

  void open(Stream& stream, const Schema& schema) {
    for (Channel& channel : stream.channels) {
      // Bytes are judged against the line rate, so no difference of them spans two rates.
      if (channel.counts_bytes() && schema.rate_bps != stream.schema.rate_bps) channel.restart();
      channel.set_line_rate(schema.rate_bps);
    }
    stream.schema = schema;
    stream.clock.declare(schema);
    stream.readings = StreamReadings(schema);
    by_index[stream.index] = &stream;
    topology.add(stream.index, stream.schema);
    unrouted.push_back(&stream);
  }

  /// Takes the stream out of the joins, once it has passed on all that it holds.
  void close(Stream& stream) {
    drain(stream);
    drain_fellow_parts(stream);
    const std::vector<PortId> readers = std::exchange(stream.readers, {});
    std::set<PortId> changed(readers.begin(), readers.end());
    changed.insert(stream.ports.begin(), stream.ports.end());
    detach(stream);
    topology.remove(stream.index);
    route(changed, Change::ended);
    by_index.erase(stream.index);
    for (const PortId id : readers) sink.block_done(infos[id]);
  }
};

Meter::Meter(IntervalSink& sink, Options options) : state_(new State{.sink = sink, .options = options}) {}

Meter::~Meter() = default;

const std::deque<PortInfo>& Meter::ports() const noexcept { return state_->infos; }

void Meter::expect(const Schema& schema) { state_->topology.expect(schema); }

void Meter::begin_stream(StreamId id, const Schema& schema) {
  Stream* stream = state_->stream_for(schema);
  if (stream == nullptr) return;
  state_->by_id[id] = {stream, schema};
  // Of files that overlap, this one may be behind. So its schema holds only once its frames are new.
  if (stream->open++ == 0) state_->open(*stream, state_->options.may_overlap ? stream->schema : schema);
}

void Meter::frames(StreamId id, const FrameBlock& block) {
  const auto found = state_->by_id.find(id);
  if (found == state_->by_id.end() || block.frames == 0) return;
  if (!state_->unrouted.empty()) state_->route_new_streams();
  Stream& stream = *found->second.first;
  for (std::size_t first = stream.current == id ? 0 : state_->resume(stream, id, block); first < block.frames;) {
    const FrameHeader* headers = block.headers + first;
    if (stream.clock.started() && is_clock_step(stream.clock.last_ns(), headers[0].time_ns)) {
      state_->step_clock(stream, headers[0].time_ns);
    }
    const std::size_t most = std::min(kBatchFrames, block.frames - first);
    std::size_t count = 1;
    while (count < most && !is_clock_step(headers[count - 1].time_ns, headers[count].time_ns)) ++count;
    state_->read(stream, slice(block, first, count));
    first += count;
  }
}

void Meter::end_stream(StreamId id) {
  const auto entry = state_->by_id.extract(id);
  if (!entry) return;
  if (!state_->unrouted.empty()) state_->route_new_streams();
  if (Stream& stream = *entry.mapped().first; --stream.open == 0) state_->close(stream);
}

void Meter::end_all() {
  while (!state_->by_id.empty()) end_stream(state_->by_id.begin()->first);
  state_->streams_of_row.clear();
}

}  // namespace rdmascope::rate

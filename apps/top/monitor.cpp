#include "apps/top/monitor.h"

#include <algorithm>

#include "apps/top/columns.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::top {
namespace {

constexpr Nanos kBucketsInInterval = 10;
constexpr std::size_t kEpisodesOfAPort = 64;
/// Long enough for someone to notice a flag that one frame carried.
constexpr Nanos kNoticeLasts = 3 * kSecond;
constexpr Nanos kGoneLasts = 60 * kSecond;
constexpr Nanos kOwnersLast = 3 * kSecond;  // After their last frame.

/// By rate::LinkState.
constexpr std::array<std::string_view, 5> kLinkTroubles{"", "down", "init", "armed", ""};

/// The stream whose state and age stand for the port's: one in trouble, else the fastest that runs.
bool speaks_before(const ring::Feed::Stream* a, const ring::Feed::Stream* b) {
  const auto rank = [](const ring::Feed::Stream* stream) {
    using enum ring::WriterState;
    constexpr std::array kOrder{stalled, live, killed, stopped};
    return std::pair(std::ranges::find(kOrder, stream->status.state) - kOrder.begin(), stream->schema->period_ns);
  };
  return rank(a) < rank(b);
}

void describe_writers(PortRow& port, std::vector<const ring::Feed::Stream*>& streams, Nanos now) {
  port.writer.reset();
  if (!streams.empty()) {
    std::ranges::sort(streams, speaks_before);
    port.writer = streams.front()->status.state;
    port.sampled_ns = now - streams.front()->status.age_ns;
    std::vector<std::string> sources;
    for (const ring::Feed::Stream* stream : streams) {
      const std::string source = stream->schema->source + " every " + format_duration(stream->status.pace.period_ns);
      if (std::ranges::find(sources, source) == sources.end()) sources.push_back(source);
    }
    port.sources = join(sources);
    const auto period = [](const ring::Feed::Stream* one) { return one->status.pace.period_ns; };
    const Pace& fastest = std::ranges::min(streams, {}, period)->status.pace;
    port.period_ns = fastest.period_ns;
    port.period_reason = to_string(fastest.limit);
  }
  port.age_ns = std::max<Nanos>(now - port.sampled_ns, 0);
}

void mark_congestion(PortRow& port, const analysis::Episode& episode, Nanos bucket_ns) {
  port.trends[bytes_of(episode.direction)].congestion.add(
      {episode.start_ns, std::max(episode.end_ns, episode.start_ns + 1), 1}, bucket_ns);
}

void note_flags(PortRow& port, const Schema& schema, const FrameBlock& block) {
  Flags noted = 0;
  for (std::size_t frame = block.frames; frame-- > 0;) {
    const FrameHeader& header = block.headers[frame];
    if (header.lost != 0) port.notices["lost"] = {header.time_ns, "samples that this view was too slow to read"};
    if ((header.flags & ~noted) == 0) continue;
    for (const auto [flag, name] : kFlagNames) {
      if ((header.flags & ~noted & flag) == 0) continue;
      Notice& notice = port.notices[name] = {header.time_ns};
      for (std::size_t i = 0; i < block.counters; ++i) {
        if ((block.flags_of(frame)[i] & flag) == 0) continue;
        notice.subject.append(notice.subject.empty() ? "" : ", ").append(schema.counters[i].name);
      }
    }
    noted |= header.flags;
  }
}

}  // namespace

Monitor::Monitor(Nanos interval, std::size_t ticks, const analysis::Parameters& parameters)
    : ticks_(ticks),
      board_{.interval_ns = interval, .bucket_ns = interval / kBucketsInInterval},
      analyzer_({.parameters = parameters,
                 .most_episodes = 0,
                 .on_episode = [this](const analysis::Episode& episode) { add_episode(episode); },
                 .tap = this}) {}

void Monitor::begin_stream(StreamId id, const Schema& schema) {
  ledger_.begin_stream(id, schema);
  if (counts_queues(schema.scope)) return;
  topology_.expect(streams_[id] = schema);
  board_.host = schema.host;
  PortRow& port = board_.ports[schema.port_name()];
  port.name = schema.port_name();
  port.simulated = schema.simulated;
  if (schema.rate_bps != 0) port.rate_bps = schema.rate_bps;
  if (schema.link_layer != LinkLayer::unknown) port.link_layer = schema.link_layer;
  if (schema.metadata.contains("state") && schema.scope != Scope::member) {
    port.link_trouble = kLinkTroubles.at(static_cast<std::size_t>(rate::link_state_of(schema.metadata)));
  }
  analyzer_.begin_stream(id, schema);
}

void Monitor::frames(StreamId id, const FrameBlock& block) {
  ledger_.frames(id, block);
  const auto stream = streams_.find(id);
  if (stream == streams_.end()) return;
  analyzer_.frames(id, block);
  for (const Topology::Row& row : topology_.rows_of(stream->second)) {
    if (const auto port = board_.ports.find(row.second); port != board_.ports.end())
      note_flags(port->second, stream->second, block);
  }
}

void Monitor::end_stream(StreamId id) {
  ledger_.end_stream(id);
  if (streams_.erase(id) != 0) analyzer_.end_stream(id);
}

void Monitor::intervals(const analysis::PortInfo& port, Signal signal, std::span<const analysis::Interval> intervals) {
  const auto row = board_.ports.find(port.name);
  if (row == board_.ports.end()) return;
  Trend& trend = row->second.trends[signal];
  for (const analysis::Interval& interval : intervals) {
    trend.recent.add(interval);
    trend.history.add(interval, board_.bucket_ns);
  }
}

void Monitor::clock_stepped(const analysis::PortInfo& port) {
  const auto row = board_.ports.find(port.name);
  if (row == board_.ports.end()) return;
  for (Trend& trend : row->second.trends.items) trend = {.present = trend.present, .owner = trend.owner};
  row->second.notices.clear();
}

EpisodePtr Monitor::described(const analysis::Episode& episode) const {
  const analysis::PortInfo& port = analyzer_.ports().at(episode.port_id);
  return std::make_shared<Episode>(Episode{episode, port.name, port.simulated, explain::describe(episode, port)});
}

void Monitor::add_episode(const analysis::Episode& episode) {
  ending_.push_back(described(episode));
  const auto row = board_.ports.find(ending_.back()->port_name);
  if (row == board_.ports.end()) return;
  PortRow& port = row->second;
  port.episodes.push_front(ending_.back());
  port.episodes.resize(std::min(port.episodes.size(), kEpisodesOfAPort));
  mark_congestion(port, episode, board_.bucket_ns);
}

void Monitor::tick_writers(std::span<const ring::Feed::Stream> streams) {
  std::map<std::string, std::vector<const ring::Feed::Stream*>> by_port;
  for (const ring::Feed::Stream& stream : streams) {
    for (const Topology::Row& row : topology_.rows_of(*stream.schema)) by_port[row.second].push_back(&stream);
  }
  for (auto& [name, port] : board_.ports) {
    const std::string_view reason_before = port.period_reason;
    describe_writers(port, by_port[name], board_.now_ns);
    // A stretched period follows the cost of each read, so only a new reason or a factor of two is news.
    const bool moved = port.period_ns > 2 * port.told_period_ns || 2 * port.period_ns < port.told_period_ns;
    if (port.period_reason != reason_before || (!port.period_reason.empty() && moved)) {
      news_.periods.emplace_back(name, period_of(port));
      port.told_period_ns = port.period_ns;
    }
    std::erase_if(port.notices, [&](const auto& notice) {
      return board_.now_ns - notice.second.seen_ns > std::max({kNoticeLasts, 2 * board_.interval_ns, port.age_ns * 2});
    });
    port.open_episodes.clear();
  }
  std::erase_if(board_.ports, [](const auto& port) { return !port.second.writer && port.second.age_ns > kGoneLasts; });
}

void Monitor::tick(Nanos now, std::span<const ring::Feed::Stream> streams, bool engine_running) {
  board_.now_ns = now;
  for (const ring::Feed::Stream& stream : streams)
    board_.now_ns = std::max(board_.now_ns, now + stream.status.clock_ahead_ns);
  board_.engine_running = engine_running;
  news_ = {.time_ns = board_.now_ns, .episodes = std::exchange(ending_, {})};
  tick_writers(streams);
  tick_rates();
  tick_owners();
  for (const analysis::Episode& episode : analyzer_.open_episodes()) {
    const auto row = board_.ports.find(analyzer_.ports().at(episode.port_id).name);
    if (row == board_.ports.end()) continue;
    mark_congestion(row->second, episode, board_.bucket_ns);
    row->second.open_episodes.push_back(described(episode));
  }
}

void Monitor::tick_owners() {
  for (auto& [name, port] : board_.ports) {
    port.owners.reset();
    const auto latest = ledger_.latest({board_.host, name});
    if (!latest || board_.now_ns - latest->time_ns > kOwnersLast) continue;
    // Long enough for every QP to have been read in it.
    const Nanos window = std::max(board_.interval_ns, latest->time_ns - latest->read_until_ns);
    port.owners = ledger_.between({board_.host, name}, latest->time_ns - window, latest->time_ns);
    if (port.owners) port.owners->shares = owners::grouped(port.owners->shares, owners::Grouping::any);
  }
}

void Monitor::tick_conditions(PortRow& port, const analysis::PortInfo& info) {
  const std::vector<Condition> before = std::exchange(port.conditions, {});
  for (const analysis::Finding& finding : analyzer_.recent_conditions(info.id)) {
    port.conditions.push_back({port.name, finding.kind, finding.severity, explain::describe(finding, info)});
    const auto known = std::ranges::find(before, finding.kind, &Condition::kind);
    if (known == before.end() || known->severity < finding.severity) news_.conditions.push_back(port.conditions.back());
  }
}

void Monitor::tick_rates() {
  for (const analysis::PortInfo& info : analyzer_.ports()) {
    const auto row = board_.ports.find(info.name);
    if (row == board_.ports.end()) continue;
    tick_conditions(row->second, info);
    row->second.shares_link = topology_.link_rows({info.host, info.name}).size() > 1;
    for (const analysis::SignalDef& def : analysis::kSignals) {
      Trend& trend = row->second.trends[def.signal];
      trend.present = info.has(def.signal);
      if (!trend.present) continue;
      // A counter that is read more seldom than the view is drawn keeps its rate until the next reading is overdue.
      const rate::SignalSource& source = info.signals[def.signal];
      trend.owner = source.owner;
      const Nanos timeout = 2 * source.resolution_ns;
      trend.recent.tick(board_.now_ns, ticks_, timeout);
      // What a dead engine left in its rings has only just arrived, but is not the present.
      if (!row->second.live() && source.until_ns < board_.now_ns - board_.interval_ns - timeout) trend.recent = {};
    }
  }
}

}  // namespace rdmascope::top

#include "apps/top/monitor.h"

#include <algorithm>

#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::top {
namespace {

constexpr Nanos kBucketsInInterval = 10;
constexpr std::size_t kEpisodesOfAPort = 64;
/// Long enough for someone to notice a flag that one frame carried.
constexpr Nanos kNoticeLasts = 3 * kSecond;
constexpr Nanos kGoneLasts = 60 * kSecond;

/// A stream that counts a part of a port, such as one QP set, is not the port.
bool is_shown(const Schema& schema) { return schema.label.empty(); }

/// From the kernel's "1: DOWN".
std::string_view link_trouble(std::string_view state) {
  return state.starts_with("1:") ? "down" : state.starts_with("2:") ? "init" : state.starts_with("3:") ? "armed" : "";
}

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
      const Schema& schema = *stream->schema;
      const std::string source = schema.source + " every " + format_duration(schema.period_ns);
      if (std::ranges::find(sources, source) == sources.end()) sources.push_back(source);
    }
    port.sources = join(sources);
  }
  port.age_ns = std::max<Nanos>(now - port.sampled_ns, 0);
}

void mark_congestion(PortRow& port, const analysis::Episode& episode, Nanos bucket_ns) {
  port.trends[bytes_of(episode.direction)].congestion.add(
      {episode.start_ns, std::max(episode.end_ns, episode.start_ns + 1), 1}, bucket_ns);
}

}  // namespace

Monitor::Monitor(Nanos interval, std::size_t ticks)
    : ticks_(ticks),
      board_{.interval_ns = interval, .bucket_ns = interval / kBucketsInInterval},
      analyzer_({.most_episodes = 0,
                 .on_episode = [this](const analysis::Episode& episode) { add_episode(episode); },
                 .tap = this}) {}

void Monitor::begin_stream(StreamId id, const Schema& schema) {
  if (!is_shown(schema)) return;
  Stream& stream = streams_[id] = {schema.port_name()};
  for (const Counter& counter : schema.counters) stream.counters.push_back(counter.name);
  board_.host = schema.host;
  PortRow& port = board_.ports[stream.port];
  port.name = stream.port;
  port.simulated = schema.simulated;
  if (schema.rate_bps != 0) port.rate_bps = schema.rate_bps;
  if (schema.link_layer != LinkLayer::unknown) port.link_layer = schema.link_layer;
  if (schema.metadata.contains("state")) port.link_trouble = link_trouble(schema.metadata.at("state"));
  analyzer_.begin_stream(id, schema);
}

void Monitor::frames(StreamId id, const FrameBlock& block) {
  const auto stream = streams_.find(id);
  if (stream == streams_.end()) return;
  analyzer_.frames(id, block);

  PortRow& port = board_.ports[stream->second.port];
  Flags noted = 0;
  for (std::size_t frame = block.frames; frame-- > 0;) {
    const FrameHeader& header = block.headers[frame];
    if (header.lost != 0) port.notices["lost"] = {header.time_ns, "frames that this view was too slow for"};
    if ((header.flags & ~noted) == 0) continue;
    for (const auto [flag, name] : kFlagNames) {
      if ((header.flags & ~noted & flag) == 0) continue;
      Notice& notice = port.notices[name] = {header.time_ns};
      for (std::size_t i = 0; i < block.counters; ++i) {
        if ((block.flags_of(frame)[i] & flag) == 0) continue;
        notice.subject.append(notice.subject.empty() ? "" : ", ").append(stream->second.counters[i]);
      }
    }
    noted |= header.flags;
  }
}

void Monitor::end_stream(StreamId id) {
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
  for (Trend& trend : row->second.trends.items) trend = {.present = trend.present};
  row->second.notices.clear();
}

void Monitor::add_episode(const analysis::Episode& episode) {
  ending_.push_back(std::make_shared<analysis::Episode>(episode));
  const auto row = board_.ports.find(episode.port_name);
  if (row == board_.ports.end()) return;
  PortRow& port = row->second;
  port.episodes.push_front(ending_.back());
  port.episodes.resize(std::min(port.episodes.size(), kEpisodesOfAPort));
  mark_congestion(port, episode, board_.bucket_ns);
}

void Monitor::tick(Nanos now, std::span<const ring::Feed::Stream> streams, bool engine_running) {
  std::map<std::string, std::vector<const ring::Feed::Stream*>> by_port;
  board_.now_ns = now;
  for (const ring::Feed::Stream& stream : streams) {
    if (is_shown(*stream.schema)) by_port[stream.schema->port_name()].push_back(&stream);
    board_.now_ns = std::max(board_.now_ns, now + stream.status.clock_ahead_ns);
  }
  board_.engine_running = engine_running;
  for (auto& [name, port] : board_.ports) {
    describe_writers(port, by_port[name], board_.now_ns);
    std::erase_if(port.notices, [&](const auto& notice) {
      return board_.now_ns - notice.second.seen_ns > std::max({kNoticeLasts, 2 * board_.interval_ns, port.age_ns * 2});
    });
    port.open_episodes.clear();
  }
  std::erase_if(board_.ports, [](const auto& port) { return !port.second.writer && port.second.age_ns > kGoneLasts; });
  tick_rates();

  for (analysis::Episode& episode : analyzer_.open_episodes()) {
    const auto row = board_.ports.find(episode.port_name);
    if (row == board_.ports.end()) continue;
    mark_congestion(row->second, episode, board_.bucket_ns);
    row->second.open_episodes.push_back(std::make_shared<analysis::Episode>(std::move(episode)));
  }
  ended_ = std::exchange(ending_, {});
}

void Monitor::tick_rates() {
  for (const analysis::PortInfo& info : analyzer_.ports()) {
    const auto row = board_.ports.find(info.name);
    if (row == board_.ports.end()) continue;
    for (const analysis::SignalDef& def : analysis::kSignals) {
      Trend& trend = row->second.trends[def.signal];
      trend.present = info.has(def.signal);
      if (!trend.present) continue;
      // A counter that is read more seldom than the view is drawn keeps its rate until the next reading is overdue.
      const analysis::SignalSource& source = info.signals[def.signal];
      const Nanos patience = 2 * source.resolution_ns;
      trend.recent.tick(board_.now_ns, ticks_, patience);
      // What a dead engine left in its rings has only just arrived, but is not the present.
      if (!row->second.live() && source.until_ns < board_.now_ns - board_.interval_ns - patience) trend.recent = {};
    }
  }
}

}  // namespace rdmascope::top

#include "apps/info/summary.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/capture/player.h"

namespace rdmascope::info {
namespace {

/// Files one file's streams under their hosts and ports.
class StreamCounter final : public FrameSink {
 public:
  explicit StreamCounter(Summary& summary) : summary_(summary) {}

  void begin_stream(StreamId id, const Schema& schema) override {
    StreamEntry& entry = summary_.hosts[schema.host].ports[schema.port_name()].streams[schema.name];
    entry.schema = schema;
    open_[id] = &entry.extent;
    summary_.simulated |= schema.simulated;
  }
  void frames(StreamId id, const FrameBlock& block) override {
    Extent extent{block.frames, 0, block.headers[0].time_ns, block.headers[block.frames - 1].time_ns};
    for (std::size_t i = 0; i < block.frames; ++i) extent.lost += block.headers[i].lost;
    open_.at(id)->add(extent);
  }
  void end_stream(StreamId id) override { open_.erase(id); }

 private:
  Summary& summary_;
  std::map<StreamId, Extent*> open_;
};

void add_file(const std::string& path, Summary& summary) {
  StreamCounter counter(summary);
  const capture::Contents contents = capture::play(path, counter);
  const Extent extent{contents.frames, contents.lost, contents.first_ns, contents.last_ns};
  summary.files.push_back({path, extent, contents.complete, contents.warnings});
  for (const capture::HostClock& clock : contents.clocks) {
    std::optional<capture::HostClock>& kept = summary.hosts[clock.host].clock;
    capture::keep_worse(kept ? *kept : kept.emplace(clock), clock);
  }
  for (const capture::PortSettings& note : contents.settings) {
    const auto host = summary.hosts.find(note.host);
    if (host != summary.hosts.end() && host->second.ports.contains(note.port))
      host->second.ports.at(note.port).settings.push_back(note);
  }
  capture::add_events(summary.triggers, contents);
}

}  // namespace

void Extent::add(const Extent& more) {
  if (more.frames == 0) return;
  first_ns = frames == 0 ? more.first_ns : std::min(first_ns, more.first_ns);
  last_ns = std::max(last_ns, more.last_ns);
  frames += more.frames;
  lost += more.lost;
}

const Schema& PortEntry::schema() const {
  const auto own =
      std::ranges::find_if(streams, [](const auto& stream) { return stream.second.schema.scope == Scope::port; });
  return (own != streams.end() ? own : streams.begin())->second.schema;
}

Extent PortEntry::extent() const {
  Extent all;
  for (const auto& [name, stream] : streams) all.add(stream.extent);
  return all;
}

Extent HostEntry::extent() const {
  Extent all;
  for (const auto& [name, port] : ports) all.add(port.extent());
  return all;
}

Summary summarise(std::span<const std::string> paths) {
  Summary summary;
  std::size_t failures = 0;
  for (const std::string& path : paths) {
    try {
      add_file(path, summary);
    } catch (const Error& error) {
      if (++failures == paths.size()) throw;
      summary.files.push_back({.path = path, .complete = false, .warnings = {error.what()}});
    }
  }
  for (const auto& [name, host] : summary.hosts) summary.extent.add(host.extent());
  capture::sort_events(summary.triggers);
  return summary;
}

}  // namespace rdmascope::info

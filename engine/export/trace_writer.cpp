#include "engine/export/trace_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/text.h"
#include "engine/json/json.h"

namespace rdmascope::export_ {
namespace {

using analysis::Interval;
using analysis::Trust;

/// Viewers take a thread's id to be unique across processes, so each process has a range of them from its own id on:
/// one for each signal's gaps, and the rest for episodes that overlap.
constexpr std::uint32_t kIdsInAProcess = 64;
constexpr std::uint32_t kFirstGapThread = kIdsInAProcess - rate::kSignalCount;
constexpr std::uint32_t kFirstEpisodeThread = 1;

struct Display {
  std::string_view unit;
  double factor;
};

Display display_of(analysis::Signal signal) {
  switch (rate::definition(signal).unit) {
    case Unit::bytes:
      return {"Gb/s", 8e-9};
    case Unit::seconds:
      return {"% of time", 100};
    default:
      return {"per second", 1};
  }
}

/// Exact to the nanosecond.
std::string microseconds(Nanos length) {
  return fmt::format("{}{}.{:03}", length < 0 ? "-" : "", std::abs(length / kMicrosecond),
                     std::abs(length % kMicrosecond));
}

std::string episode_arguments(const analysis::Episode& episode, const analysis::PortInfo& port,
                              const DescribeEpisode& describe) {
  std::string text = fmt::format(R"("cause":"{}")", to_string(episode.cause));
  if (describe) {
    for (const auto& [key, words] : describe(episode, port)) text += "," + json::dump(key) + ":" + json::dump(words);
  }
  // Times are text, since a viewer would round them to a double.
  text += fmt::format(R"(,"start_ns":"{}","end_ns":"{}")", episode.start_ns, episode.end_ns);
  for (const analysis::Count& count : episode.counts)
    text += fmt::format(R"(,"{}":{})", to_string(count.signal), count.total);
  return text;
}

}  // namespace

TraceWriter::TraceWriter(std::FILE* out, Options options) : out_(out), options_(std::move(options)) {}

void TraceWriter::write(std::string_view event) {
  std::fputs(std::exchange(options_.after_others, true) ? ",\n" : "\n", out_);
  std::fwrite(event.data(), 1, event.size(), out_);
}

std::string TraceWriter::stamp(Nanos time) const { return microseconds(time - options_.base_ns); }

void TraceWriter::name_thread(std::uint32_t pid, std::uint32_t number, std::string_view name) {
  write(fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":"{}"}}}})", pid, pid + number,
                    name));
}

std::uint32_t TraceWriter::process_of(const analysis::PortInfo& port) {
  const auto [place, added] = pids_.try_emplace(port.id, options_.first_pid + (port.id + 1) * kIdsInAProcess);
  if (added) {
    const std::string name =
        "rdmascope " + port.host + (port.host.empty() ? "" : " ") + port.name + (port.simulated ? " (simulated)" : "");
    write(fmt::format(R"({{"ph":"M","name":"process_name","pid":{0},"tid":{0},"args":{{"name":{1}}}}})", place->second,
                      json::dump(name)));
  }
  return place->second;
}

void TraceWriter::intervals(const analysis::PortInfo& port, analysis::Signal signal,
                            std::span<const Interval> intervals) {
  Track& track = tracks_.try_emplace({port.id, signal}, Track{process_of(port), signal}).first->second;
  for (const Interval& interval : intervals) {
    if (interval.trust == Trust::none) continue;  // It shows as a gap.
    std::optional<Interval>& gathered = track.gathered;
    if (gathered && gathered->end_ns == interval.start_ns && gathered->length() < options_.step_ns &&
        interval.length() < options_.step_ns) {
      gathered->end_ns = interval.end_ns;
      gathered->amount += interval.amount;
    } else {
      write_gathered(track);
      gathered = interval;
    }
  }
}

void TraceWriter::write_gathered(Track& track) {
  if (!track.gathered) return;
  const Interval interval = *std::exchange(track.gathered, std::nullopt);
  if (track.written_until && *track.written_until < interval.start_ns)
    mark_gap(track, *track.written_until, interval.start_ns);
  show(track, interval.start_ns, interval.rate());
  track.written_until = interval.end_ns;
}

void TraceWriter::show(Track& track, Nanos time, double rate) {
  const Display display = display_of(track.signal);
  std::string value = fmt::format("{:.7g}", rate * display.factor);
  if (value == track.shown) return;
  write(fmt::format(R"({{"ph":"C","name":"{0}","pid":{1},"tid":{1},"ts":{2},"args":{{"{3}":{4}}}}})",
                    to_string(track.signal), track.pid, stamp(time), display.unit, value));
  track.shown = std::move(value);
}

/// A counter track cannot have a hole. It drops to 0 under a slice that says why.
void TraceWriter::mark_gap(Track& track, Nanos from, Nanos to) {
  show(track, from, 0);
  const auto thread = static_cast<std::uint32_t>(kFirstGapThread + index_of(track.signal));
  if (!std::exchange(track.has_gap_thread, true))
    name_thread(track.pid, thread, fmt::format("gaps in {}", to_string(track.signal)));
  write(fmt::format(R"({{"ph":"X","cat":"rdmascope.gap","name":"no data: {}","pid":{},"tid":{},"ts":{},"dur":{}}})",
                    to_string(track.signal), track.pid, track.pid + thread, stamp(from), microseconds(to - from)));
}

void TraceWriter::write_episodes(const analysis::Report& report) {
  // Slices of one thread must not overlap, so an episode takes the first thread that is free.
  std::map<std::uint32_t, std::vector<Nanos>> busy_until;
  for (const analysis::Episode& episode : report.episodes) {
    const std::uint32_t pid = process_of(report.ports.at(episode.port_id).info);
    std::vector<Nanos>& threads = busy_until[pid];
    auto free = std::ranges::find_if(threads, [&](Nanos end) { return end <= episode.start_ns; });
    if (free == threads.end() && kFirstEpisodeThread + threads.size() == kFirstGapThread) --free;
    const auto thread = static_cast<std::uint32_t>(kFirstEpisodeThread + (free - threads.begin()));
    if (free == threads.end()) {
      name_thread(pid, thread, "episodes");
      free = threads.emplace(free);
    }
    *free = episode.end_ns;
    write(fmt::format(
        R"({{"ph":"X","cat":"rdmascope.episode","name":"{}","pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
        to_string(episode.cause), pid, pid + thread, stamp(episode.start_ns), microseconds(episode.length()),
        episode_arguments(episode, report.ports[episode.port_id].info, options_.describe)));
  }
}

void TraceWriter::finish(const analysis::Report& report, std::span<const capture::Event> events) {
  for (auto& [key, track] : tracks_) {
    write_gathered(track);
    // Or a viewer would draw the last rate on to the end of the trace.
    if (track.written_until) show(track, *track.written_until, 0);
    const Nanos port_end = report.ports.at(key.first).info.last_ns;
    const Nanos resolution = report.ports.at(key.first).info.signals[key.second].resolution_ns;
    if (track.written_until && port_end - *track.written_until > 2 * resolution)
      mark_gap(track, *track.written_until, port_end);
  }
  write_episodes(report);

  const std::uint32_t pid = options_.first_pid;
  if (!events.empty()) {
    write(fmt::format(R"({{"ph":"M","name":"process_name","pid":{0},"tid":{0},"args":{{"name":"rdmascope record"}}}})",
                      pid));
    name_thread(pid, 1, "triggers");
  }
  for (const capture::Event& event : events) {
    write(fmt::format(
        R"({{"ph":"i","s":"t","cat":"rdmascope.trigger","name":{},"pid":{},"tid":{},"ts":{},"args":{{"stream":{}}}}})",
        json::dump(event.reason.empty() ? event.trigger : event.reason), pid, pid + 1, stamp(event.time_ns),
        json::dump(event.stream)));
  }
  std::fputs("\n", out_);
}

}  // namespace rdmascope::export_

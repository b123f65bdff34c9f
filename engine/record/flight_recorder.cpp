#include "engine/record/flight_recorder.h"

#include <algorithm>
#include <utility>

#include "engine/capture/frame_range.h"

namespace rdmascope::record {
namespace {

constexpr Nanos kSealPeriod = 250 * kMillisecond;
/// A frame is stamped when its read starts, and arrives when it has ended.
constexpr Nanos kLatestArrival = 100 * kMillisecond;
/// A smaller step back of the clock costs no more than that much history, once.
constexpr Nanos kStepBack = kSecond;
constexpr std::size_t kValuesInATick = std::size_t{1} << 20;
constexpr std::size_t kBlockOverhead = 96;

}  // namespace

FlightRecorder::FlightRecorder(FrameSink& out, Options options)
    : out_(out), options_(std::move(options)), past_ns_(options_.pre) {
  for (const Trigger& trigger : options_.triggers) {
    if (trigger.edge) past_ns_ = std::max(past_ns_, options_.pre + trigger.duration);
  }
}

void FlightRecorder::begin_stream(StreamId id, const Schema& schema) {
  streams_.emplace(id, Live{std::make_shared<Track>(Track{schema}), capture::BlockEncoder(schema)});
  watches_.begin_stream(id, schema);
}

void FlightRecorder::frames(StreamId id, const FrameBlock& block) {
  if (block.frames == 0) return;
  Live& stream = streams_.at(id);
  const Schema& schema = stream.track->schema;
  watches_.frames(id, block, [&](const Trigger& trigger, Nanos began_ns, Nanos time) {
    if (last_event_ && time - *last_event_ < options_.holdoff) return;
    open_window({.time_ns = trigger.edge ? began_ns : time,
                 .trigger = trigger.text,
                 .host = schema.host,
                 .stream = schema.name},
                time);
  });
  stream.reached = block.headers[block.frames - 1].time_ns;
  newest_ = std::max(newest_, *stream.reached);
  values_since_tick_ += block.frames * block.counters;
  for (std::size_t taken = 0; taken < block.frames;) {
    taken += stream.encoder.add(block, taken);
    if (stream.encoder.full()) seal(stream);
  }
}

void FlightRecorder::end_stream(StreamId id) {
  Live& stream = streams_.at(id);
  seal(stream);
  remember({stream.track, newest_, newest_, ""});
  streams_.erase(id);
  watches_.end_stream(id);
}

void FlightRecorder::fire(capture::Event event) {
  const Nanos time = event.time_ns = std::max(event.time_ns, newest_);
  open_window(std::move(event), time);
}

std::optional<double> FlightRecorder::history_bytes_per_second() const {
  const Nanos held = history_.empty() ? 0 : newest_sealed_ - history_.front().first_ns;
  if (held < kSealPeriod / 2) return std::nullopt;
  return static_cast<double>(history_bytes_) / to_seconds(held);
}

std::vector<std::string> FlightRecorder::idle_triggers() const {
  std::vector<std::string> idle;
  for (const Trigger& trigger : options_.triggers) {
    if (!streams_.empty() && !watches_.watches(trigger)) idle.push_back(trigger.text);
  }
  return idle;
}

/// All that it knows lies in the future, where it would hold off every event and push out every frame.
void FlightRecorder::start_afresh() {
  finish();
  while (!history_.empty()) forget_oldest();
  last_event_.reset();
  newest_ = newest_sealed_ = complete_until_ = sealed_until_ = 0;
}

void FlightRecorder::open_window(capture::Event event, Nanos fired_ns) {
  last_event_ = fired_ns;
  event.from_ns = std::max<Nanos>(event.time_ns - options_.pre, 0);
  event.to_ns = fired_ns + options_.post;
  // Frames go out in order, so an edge that fires later could no longer have those from before this window.
  const Nanos from =
      std::min(event.from_ns, std::max(watches_.earliest_edge(fired_ns) - options_.pre, fired_ns - past_ns_));
  if (windows_.empty() || from > windows_.back().to) {
    windows_.push_back({from, event.to_ns});
  } else {
    // Blocks that reach past the old end were passed on only in part.
    for (std::size_t i = 0; windows_.size() == 1 && i < cursor_; ++i) {
      if (history_[i].last_ns > windows_.back().to) cursor_ = i;
    }
    windows_.back().to = std::max(windows_.back().to, event.to_ns);
  }
  windows_.size() == 1 ? options_.on_event(event) : windows_.back().waiting.push_back(std::move(event));
}

void FlightRecorder::seal(Live& stream) {
  const auto pending = stream.encoder.pending();
  if (pending.empty()) return;
  Block block{stream.track, pending.front().time_ns, pending.back().time_ns};
  stream.encoder.seal(block.bytes);
  block.bytes.shrink_to_fit();
  newest_sealed_ = std::max(newest_sealed_, block.last_ns);
  remember(std::move(block));
}

void FlightRecorder::seal_all() {
  for (auto& [id, stream] : streams_) seal(stream);
  sealed_until_ = complete_until_;
}

void FlightRecorder::remember(Block block) {
  history_bytes_ += block.bytes.size() + kBlockOverhead;
  history_.push_back(std::move(block));
  while (history_bytes_ > options_.history_bytes) {
    if (!windows_.empty() && cursor_ == 0) replay_next();
    ran_short_ = ran_short_ || history_.front().last_ns > newest_ - past_ns_;
    forget_oldest();
  }
}

void FlightRecorder::forget_oldest() {
  history_bytes_ -= history_.front().bytes.size() + kBlockOverhead;
  history_.pop_front();
  if (cursor_ != 0) --cursor_;
}

void FlightRecorder::tick(Nanos now) {
  // A stream that has a backlog delivers frames before every tick, and holds the others' clock back.
  std::optional<Nanos> slowest;
  for (auto& [id, stream] : streams_) {
    if (const auto reached = std::exchange(stream.reached, std::nullopt))
      slowest = std::min(slowest.value_or(*reached), *reached);
  }
  // Timestamps follow a clock that was set back only once their engine has restarted.
  if (slowest && std::max(*slowest, now) < complete_until_ - kStepBack) start_afresh();
  complete_until_ = std::max(complete_until_, slowest.value_or(now) - kLatestArrival);
  if (complete_until_ - sealed_until_ >= kSealPeriod) seal_all();

  // Twice the pace of arrival, so that it catches up however busy the rings are.
  const std::size_t budget = kValuesInATick + 2 * std::exchange(values_since_tick_, 0);
  for (std::size_t spent = 0; !windows_.empty() && spent < budget;) {
    if (cursor_ < history_.size()) {
      spent += replay_next();
    } else if (sealed_until_ > windows_.front().to) {
      close_window();
    } else {
      break;
    }
  }

  Nanos needed_from = complete_until_ - past_ns_;
  if (windows_.size() > 1) needed_from = std::min(needed_from, windows_[1].from);
  while (!history_.empty() && history_.front().last_ns < needed_from && (windows_.empty() || cursor_ != 0)) {
    forget_oldest();
  }
}

void FlightRecorder::finish() {
  seal_all();
  while (!windows_.empty()) {
    while (cursor_ < history_.size()) replay_next();
    close_window();
  }
}

std::size_t FlightRecorder::replay_next() {
  const Block& block = history_[cursor_++];
  const Window& window = windows_.front();
  Track& track = *block.track;
  if (block.bytes.empty()) end_downstream(track);
  const bool done = track.last_out && block.last_ns < track.last_out->time_ns;
  if (block.bytes.empty() || done || block.last_ns < window.from || block.first_ns > window.to) return 1;

  const std::size_t counters = track.schema.counters.size();
  const std::size_t count = decoder_.load(block.bytes, counters, track.schema.pma_view).size();
  const auto too_early = [&](const FrameHeader& header) {
    return header.time_ns < window.from || (track.last_out && header.seq <= track.last_out->seq);
  };
  for (FrameBlock tile; (tile = decoder_.next()).frames != 0;) {
    const FrameBlock wanted = capture::frames_between(tile, too_early, window.to);
    if (wanted.frames != 0) pass_on(block.track, wanted);
  }
  return count * counters;
}

void FlightRecorder::pass_on(const std::shared_ptr<Track>& track, const FrameBlock& frames) {
  const FrameHeader& first = frames.headers[0];
  if (track->last_out && first.seq - track->last_out->seq - 1 != first.lost) end_downstream(*track);
  if (!track->out_id) {
    track->out_id = next_out_id_++;
    open_downstream_.emplace(*track->out_id, track);
    out_.begin_stream(*track->out_id, track->schema);
  }
  track->last_out = frames.headers[frames.frames - 1];
  out_.frames(*track->out_id, frames);
}

void FlightRecorder::end_downstream(Track& track) {
  if (!track.out_id) return;
  const StreamId id = *std::exchange(track.out_id, std::nullopt);
  out_.end_stream(id);
  open_downstream_.erase(id);
}

void FlightRecorder::close_window() {
  while (!open_downstream_.empty()) end_downstream(*open_downstream_.begin()->second);
  windows_.pop_front();
  cursor_ = 0;
  if (options_.on_window_end) options_.on_window_end();
  if (windows_.empty()) return;
  for (const capture::Event& event : std::exchange(windows_.front().waiting, {})) options_.on_event(event);
}

}  // namespace rdmascope::record

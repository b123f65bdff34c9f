#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/capture/block_codec.h"
#include "engine/capture/contents.h"
#include "engine/model/frame_sink.h"
#include "engine/record/watch.h"

namespace rdmascope::record {

/// Keeps the recent past of every stream in memory, compressed, and passes on only the frames around events.
///
/// Windows that overlap are joined. Between windows every stream ends and begins again, so nobody downstream takes a
/// difference across the gap.
class FlightRecorder final : public FrameSink {
 public:
  struct Options {
    std::vector<Trigger> triggers;
    Nanos pre = 0;
    Nanos post = 0;
    Nanos holdoff = 0;  ///< After an event, further ones are ignored for this long.
    std::size_t history_bytes = 0;
    /// Called once the frames of earlier windows have been passed on, and before those of its own.
    std::function<void(const capture::Event&)> on_event;
    /// Every frame of a window has been passed on. It may be empty.
    std::function<void()> on_window_end;
  };

  FlightRecorder(FrameSink& out, Options options);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// An event from outside, at its Unix time. The hold-off is the caller's to ask about.
  void fire(capture::Event event);
  [[nodiscard]] bool held_off(Nanos time) const {
    return last_event_ && std::max(time, newest_) - *last_event_ < options_.holdoff;
  }

  /// Does a few milliseconds' share of the passing on, so that the rings are not kept waiting. `now` is Unix time,
  /// which stands in for the frames' own while there are none.
  void tick(Nanos now);
  /// Passes on all that is owed.
  void finish();

  /// The triggers that none of its streams can fire. None while it has no stream.
  [[nodiscard]] std::vector<std::string> idle_triggers() const;
  [[nodiscard]] const Options& options() const noexcept { return options_; }
  [[nodiscard]] std::size_t history_bytes() const noexcept { return history_bytes_; }
  /// How much of the past it tries to keep: `pre`, and the time that it takes to be sure of an edge.
  [[nodiscard]] Nanos past_ns() const noexcept { return past_ns_; }
  /// What a second of the present history takes. Nothing until it has enough to tell.
  [[nodiscard]] std::optional<double> history_bytes_per_second() const;
  /// Whether `history_bytes` has ever been too little for `pre`.
  [[nodiscard]] bool ran_short() const noexcept { return ran_short_; }

 private:
  /// Outlives its stream for as long as the history has blocks of it.
  struct Track {
    Schema schema;
    std::optional<StreamId> out_id;  ///< Set while it is open downstream.
    std::optional<FrameHeader> last_out;
  };
  struct Live {
    std::shared_ptr<Track> track;
    capture::BlockEncoder encoder;
    std::optional<Nanos> reached;  ///< The time of its last frame, if that came since the last tick.
  };
  struct Block {
    std::shared_ptr<Track> track;
    Nanos first_ns;
    Nanos last_ns;
    std::string bytes;  ///< Empty for the end of the stream.
  };
  struct Window {
    Nanos from;
    Nanos to;
    std::vector<capture::Event> waiting;  ///< Its events, until it is the first window.
  };

  void open_window(capture::Event event, Nanos fired_ns);
  void start_afresh();
  void seal(Live& stream);
  void seal_all();
  void remember(Block block);
  void forget_oldest();
  /// Looks at the block under the cursor, and returns roughly how many values it decoded.
  std::size_t replay_next();
  void pass_on(const std::shared_ptr<Track>& track, const FrameBlock& frames);
  void end_downstream(Track& track);
  void close_window();

  FrameSink& out_;
  Options options_;
  Nanos past_ns_;
  WatchList watches_{options_.triggers};
  std::map<StreamId, Live> streams_;
  std::deque<Block> history_;
  std::size_t history_bytes_ = 0;
  std::deque<Window> windows_;
  std::size_t cursor_ = 0;  ///< The blocks before it hold nothing more for the first window.
  capture::BlockDecoder decoder_;
  std::map<StreamId, std::shared_ptr<Track>> open_downstream_;
  StreamId next_out_id_ = 0;
  std::optional<Nanos> last_event_;
  Nanos newest_ = 0;
  Nanos newest_sealed_ = 0;
  Nanos complete_until_ = 0;  ///< No frame from before this is still to come.
  Nanos sealed_until_ = 0;    ///< Nor is any outside the history.
  std::size_t values_since_tick_ = 0;
  bool ran_short_ = false;
};

}  // namespace rdmascope::record

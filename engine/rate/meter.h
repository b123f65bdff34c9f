#pragma once

#include <deque>
#include <memory>

#include "engine/model/frame_sink.h"
#include "engine/rate/port.h"

namespace rdmascope::rate {

/// Turns the frames of any streams into intervals of ports' signals, joined as the Topology says.
///
/// Streams of one name and the same counters are one stream: the files of a rotation, files that overlap, or a ring
/// that was replaced with another period. A difference is taken across two of them if the sequence numbers go on.
class Meter final : public FrameSink {
 public:
  struct Options {
    SignalSet signals = SignalSet().set();
    bool may_overlap = false;  ///< A time that comes twice is a repeat, and not a clock that was set back.
  };

  Meter(IntervalSink& sink, Options options);
  ~Meter() override;

  /// Announces a stream that will begin, so that the joins do not depend on which stream's frames come first.
  void expect(const Schema& schema);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;
  /// Ends every stream, and forgets their totals.
  void end_all();

  /// By PortId. A port appears with the first frames after one of its streams began.
  [[nodiscard]] const std::deque<PortInfo>& ports() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rdmascope::rate

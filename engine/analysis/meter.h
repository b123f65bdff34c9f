#pragma once

#include <deque>
#include <memory>

#include "engine/analysis/interval.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::analysis {

/// Joins each port's streams, and turns their totals into intervals whose rates can be believed.
///
/// A signal is taken from the stream that resolves it best. Streams that count a part of a port are left out.
class Meter final : public FrameSink {
 public:
  struct Options {
    SignalSet signals = SignalSet().set();
    /// If not, a stream that begins before its predecessor ended shows that the clock was set back.
    bool may_overlap = false;
  };

  Meter(IntervalSink& sink, Options options);
  ~Meter() override;

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// Ends every stream, which passes on what was held back.
  void end_all();

  /// By PortId.
  [[nodiscard]] const std::deque<PortInfo>& ports() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rdmascope::analysis

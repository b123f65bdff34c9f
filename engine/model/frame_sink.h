#pragma once

#include <cstdint>

#include "engine/model/frame.h"
#include "engine/model/schema.h"

namespace rdmascope {

/// Numbered from 0 by whoever feeds a sink, and never reused.
using StreamId = std::uint32_t;

/// Whatever consumes frames, be they from live rings, a capture, a CSV file or the simulator.
///
/// A stream's frames come in order. Different streams are interleaved only roughly by time. When a writer restarts or
/// a schema changes, the stream ends and one of the same name begins: take no difference across the two.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  virtual void begin_stream(StreamId id, const Schema& schema) = 0;
  virtual void frames(StreamId id, const FrameBlock& block) = 0;
  virtual void end_stream(StreamId /*id*/) {}
};

}  // namespace rdmascope

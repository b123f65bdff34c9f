#pragma once

#include <map>
#include <string>

#include "engine/model/frame_sink.h"

namespace rdmascope::recorder {

/// Passes frames on, and counts the deadlines that their pollers missed.
class DeadlineCounter final : public FrameSink {
 public:
  explicit DeadlineCounter(FrameSink& out) : out_(out) {}

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// About the worst stream, if it has missed many. Returns whether it has.
  bool warn() const;

 private:
  struct Tally {
    double met = 0;
    double missed = 0;
    [[nodiscard]] double share() const;
  };

  FrameSink& out_;
  std::map<std::string, Tally> by_name_;
  std::map<StreamId, Tally*> tallies_;
};

}  // namespace rdmascope::recorder

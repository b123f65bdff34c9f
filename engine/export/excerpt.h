#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "engine/model/frame_sink.h"
#include "engine/model/selection.h"

namespace rdmascope::export_ {

/// Which streams, counters and times of a file are wanted.
struct Filter {
  Selection selection;
  Nanos from_ns = 0;
  Nanos to_ns = std::numeric_limits<Nanos>::max();

  /// `schema` with only the wanted counters, or nothing if there are none.
  [[nodiscard]] std::optional<Schema> narrow(const Schema& schema) const;
};

/// Passes on the frames within a filter.
class Excerpt final : public FrameSink {
 public:
  Excerpt(FrameSink& out, Filter filter) : out_(out), filter_(std::move(filter)) {}

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  [[nodiscard]] std::uint64_t frames_passed() const noexcept { return frames_passed_; }

 private:
  FrameSink& out_;
  Filter filter_;
  std::uint64_t frames_passed_ = 0;
  std::map<StreamId, std::vector<std::size_t>> kept_counters_;
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
};

}  // namespace rdmascope::export_

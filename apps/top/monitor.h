#pragma once

#include <span>
#include <unordered_map>
#include <utility>

#include "apps/top/board.h"
#include "engine/analysis/analyzer.h"
#include "engine/model/topology.h"
#include "engine/owners/ledger.h"
#include "engine/ring/feed.h"

namespace rdmascope::top {

/// Keeps a Board from frames. Every rate and episode is the analysis's own.
class Monitor final : public FrameSink, private rate::IntervalSink {
 public:
  /// Rates are those of the last `interval`, in which tick() is called `ticks` times.
  Monitor(Nanos interval, std::size_t ticks, const analysis::Parameters& parameters = {});

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// Brings the board up to the Unix time `now`.
  void tick(Nanos now, std::span<const ring::Feed::Stream> streams, bool engine_running);
  /// Closes the episodes that are still open, for the last tick.
  void finish() { analyzer_.flush(); }

  [[nodiscard]] const Board& board() const noexcept { return board_; }
  /// What happened between the last two ticks.
  [[nodiscard]] const News& news() const noexcept { return news_; }

 private:
  void intervals(const analysis::PortInfo& port, Signal signal, std::span<const analysis::Interval> intervals) override;
  void clock_stepped(const analysis::PortInfo& port) override;
  void add_episode(const analysis::Episode& episode);
  [[nodiscard]] EpisodePtr described(const analysis::Episode& episode) const;
  void tick_writers(std::span<const ring::Feed::Stream> streams);
  void tick_rates();
  void tick_owners();
  void tick_conditions(PortRow& port, const analysis::PortInfo& info);

  std::size_t ticks_;
  Board board_;
  Topology topology_;
  owners::Ledger ledger_;
  std::unordered_map<StreamId, Schema> streams_;
  std::vector<EpisodePtr> ending_;
  News news_;
  analysis::Analyzer analyzer_;
};

}  // namespace rdmascope::top

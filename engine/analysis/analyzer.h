#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/report.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::analysis {

/// Finds episodes, their causes and the findings in one pass and in bounded memory, live or offline. Time is the
/// frames' own. One thread at a time may use it.
class Analyzer final : public FrameSink {
 public:
  struct Options {
    Parameters parameters;
    bool plots = false;        ///< Fill Report::plots.
    bool may_overlap = false;  ///< The frames are of several files, so the same time may come twice.
    /// How many episodes the report keeps. A reader that runs for ever and uses `on_episode` wants 0.
    std::size_t most_episodes = 20'000;
    std::size_t most_plot_points = 4'000'000;  ///< About; of all ports together.
    /// Called once for each episode, when its port's slowest stream has passed its end.
    std::function<void(const Episode&)> on_episode;
    /// Also gets every interval, so that a live view needs no Meter of its own.
    rate::IntervalSink* tap = nullptr;
  };

  Analyzer();
  explicit Analyzer(Options options);
  ~Analyzer() override;

  /// As rate::Meter::expect().
  void expect(const Schema& schema);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  /// Its episodes stay open for a few seconds of other frames, since the stream may go on in the next file.
  void end_stream(StreamId id) override;

  /// The episodes that `on_episode` has not had yet, as they look so far. Those still under way are `ongoing`.
  [[nodiscard]] std::vector<Episode> open_episodes() const;

  /// What a port counted in the last 30 to 60 s.
  [[nodiscard]] PerSignal<Total> recent_totals(PortId port) const;
  /// The conditions that held on a port in the last 30 to 60 s, the most important first.
  [[nodiscard]] std::vector<Finding> recent_conditions(PortId port) const;

  /// By PortId.
  [[nodiscard]] const std::deque<PortInfo>& ports() const noexcept;

  /// How far a host's clock may be from true time; empty if it was not synchronised. The worst one given holds.
  void note_clock_error(const std::string& host, std::optional<Nanos> error_ns);

  /// Ends every stream and episode.
  void flush();

  /// Flushes, and hands over a report without findings, for append_hosts(). Call it once.
  [[nodiscard]] Report summarise();
  /// Or this, for one with findings.
  [[nodiscard]] Report finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rdmascope::analysis

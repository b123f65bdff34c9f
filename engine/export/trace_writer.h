#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/analysis/report.h"
#include "engine/capture/contents.h"

namespace rdmascope::export_ {

/// Gives a slice's arguments that put an episode into words, as pairs of a key and its text.
using DescribeEpisode = std::function<std::vector<std::pair<std::string, std::string>>(const analysis::Episode&,
                                                                                       const analysis::PortInfo&)>;

/// Writes the items of a trace's event array: a process for each port, with its rates as counter tracks and its
/// episodes as slices. Errors are left in `out`.
class TraceWriter final : public rate::IntervalSink {
 public:
  struct Options {
    Nanos base_ns = 0;  ///< The Unix time at which the trace's clock reads 0.
    std::uint32_t first_pid = 1;
    Nanos step_ns = 0;          ///< Shorter intervals are averaged until they are this long.
    bool after_others = false;  ///< The array has items already.
    DescribeEpisode describe;
  };

  TraceWriter(std::FILE* out, Options options);

  void intervals(const analysis::PortInfo& port, analysis::Signal signal,
                 std::span<const analysis::Interval> intervals) override;

  /// Ends the tracks, and adds the episodes and the recorder's events.
  void finish(const analysis::Report& report, std::span<const capture::Event> events);

 private:
  struct Track {
    std::uint32_t pid;
    analysis::Signal signal;
    std::optional<analysis::Interval> gathered;  ///< Not written yet.
    std::optional<Nanos> written_until;
    std::string shown;  ///< The value that the track has reached.
    bool has_gap_thread = false;
  };

  std::uint32_t process_of(const analysis::PortInfo& port);
  void write_gathered(Track& track);
  void show(Track& track, Nanos time, double rate);
  void mark_gap(Track& track, Nanos from, Nanos to);
  void write_episodes(const analysis::Report& report);
  void name_thread(std::uint32_t pid, std::uint32_t number, std::string_view name);
  void write(std::string_view event);
  [[nodiscard]] std::string stamp(Nanos time) const;

  std::FILE* out_;
  Options options_;
  std::map<analysis::PortId, std::uint32_t> pids_;
  std::map<std::pair<analysis::PortId, analysis::Signal>, Track> tracks_;
};

}  // namespace rdmascope::export_

#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "engine/analysis/report.h"
#include "engine/rate/traffic_bursts.h"

/// What happens on a port between two scrapes, kept in forms that any number of scrapers can read.
namespace rdmascope::serve {

inline constexpr std::array kUtilisationBounds{0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95};
inline constexpr std::array kBurstBounds{1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3, 1.0, 10.0};

template <const auto& kBounds>
struct Histogram {
  std::array<double, kBounds.size() + 1> weights{};
  double sum = 0;

  void add(double value, double weight) noexcept {
    weights[std::ranges::count_if(kBounds, [value](double bound) { return bound < value; })] += weight;
    sum += value * weight;
  }
};

/// The highest of the recent values. Each is kept for the window, and at most a thirtieth longer.
class SlidingPeak {
 public:
  void add(double value, Nanos now, Nanos window) noexcept;
  [[nodiscard]] std::optional<double> peak(Nanos now) const noexcept;

 private:
  static constexpr Nanos kSteps = 30;
  struct Slot {
    Nanos expiry = 0;
    double peak = 0;
  };
  std::array<Slot, kSteps + 1> slots_{};
};

struct TrafficShape {
  Histogram<kUtilisationBounds> utilisation;  ///< Weighted by seconds.
  Histogram<kBurstBounds> bursts;
};

struct CauseTally {
  std::uint64_t episodes = 0;
  Nanos length_ns = 0;
  Nanos time_lost_ns = 0;
  Nanos ongoing_ns = 0;  ///< How long the episode that is under way has lasted; 0 if there is none.
};
using CauseTallies = std::array<CauseTally, analysis::kEpisodeCauses>;

struct ActivitySnapshot {
  std::array<std::optional<TrafficShape>, 2> traffic;  ///< By Direction. None without bytes or a line rate.
  analysis::PerSignal<std::optional<double>> peaks;    ///< A second.
  analysis::PerSignal<Nanos> resolutions;
  CauseTallies causes{};
  std::vector<analysis::Finding> conditions;
};

class Activity final : public rate::IntervalSink {
 public:
  explicit Activity(Nanos peak_window) : peak_window_(peak_window) {}

  void intervals(const analysis::PortInfo& port, analysis::Signal signal,
                 std::span<const analysis::Interval> intervals) override;
  void count(const analysis::Episode& episode);

  /// Without the episodes that are under way.
  [[nodiscard]] ActivitySnapshot snapshot(const analysis::PortInfo& port) const;

 private:
  struct Port {
    std::array<std::optional<TrafficShape>, 2> traffic;
    std::array<rate::TrafficBursts, 2> splitters;
    analysis::PerSignal<SlidingPeak> peaks;
    CauseTallies causes{};
  };

  Port& port_at(analysis::PortId id);

  Nanos peak_window_;
  std::deque<Port> ports_;
};

}  // namespace rdmascope::serve

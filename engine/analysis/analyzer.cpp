#include "engine/analysis/analyzer.h"

#include <algorithm>
#include <limits>

#include "engine/analysis/fleet.h"
#include "engine/analysis/meter.h"
#include "engine/analysis/plotter.h"
#include "engine/analysis/tracker.h"
#include "engine/analysis/traffic_stats.h"

namespace rdmascope::analysis {
namespace {

/// A port whose streams have ended is given up once other ports are this much further on.
constexpr Nanos kAbsence = 5 * kSecond;
/// On average. Looking at all the ended ports after each block would take quadratic time.
constexpr std::size_t kPortsSweptInABlock = 64;
constexpr std::size_t kMostPlotPoints = 1'000'000;
constexpr std::size_t kLeastPointsInPlot = 64;

struct PortState {
  std::unique_ptr<Tracker> tracker;
  std::unique_ptr<Plotter> plotter;
  std::array<TrafficStats, 2> traffic;
  PortSummary summary;
  Nanos congested_until = std::numeric_limits<Nanos>::min();
};

SignalSet signals_for(const Analyzer::Options& options) {
  SignalSet signals = SignalSet().set();
  if (options.tap == nullptr) signals.reset(index_of(Signal::rx_packets)).reset(index_of(Signal::tx_packets));
  return signals;
}

std::optional<double> per_gigabyte(std::optional<double> count, std::optional<double> bytes) {
  return count && bytes.value_or(0) > 0 ? std::optional(*count / *bytes * 1e9) : std::nullopt;
}

}  // namespace

struct Analyzer::State final : IntervalSink {
  Options options;
  Meter meter;
  std::deque<PortState> ports;
  std::vector<PortId> ended;  ///< Ports that have a tracker and no stream.
  std::size_t blocks_since_sweep = 0;
  ClockErrors clocks;
  Report report;
  std::size_t points_in_plot = Plotter::kMostPoints;
  const Tracker::Found found = [this](Episode episode) { keep(std::move(episode)); };

  explicit State(Options given)
      : options(std::move(given)), meter(*this, {signals_for(options), options.may_overlap}) {}

  PortState& state_of(const PortInfo& port) {
    if (ports.size() <= port.id) ports.resize(port.id + 1);
    return ports[port.id];
  }

  void intervals(const PortInfo& port, Signal signal, std::span<const Interval> intervals) override {
    if (options.tap != nullptr) options.tap->intervals(port, signal, intervals);
    if (signal == Signal::rx_packets || signal == Signal::tx_packets) return;
    PortState& state = state_of(port);
    if (!state.tracker) state.tracker = std::make_unique<Tracker>(port);
    state.tracker->add(signal, intervals);
    if (options.plots) {
      if (!state.plotter) state.plotter = std::make_unique<Plotter>();
      state.plotter->add(signal, intervals);
    }
    if (definition(signal).unit == Unit::bytes) {
      state.traffic[signal == Signal::rx_bytes ? 0 : 1].add(intervals, port.rate_bps);
      state.tracker->note_rate(std::max(state.traffic[0].sustained_bps(), state.traffic[1].sustained_bps()));
      return;
    }
    double sum = 0;
    for (const Interval& interval : intervals) sum += interval.amount;
    std::optional<double>& total = state.summary.totals[signal];
    if (sum > 0 || std::ranges::any_of(intervals, [](const Interval& one) { return one.trust != Trust::none; })) {
      total = total.value_or(0) + sum;
    }
  }

  void block_done(const PortInfo& port) override {
    PortState& state = state_of(port);
    if (state.tracker) {
      state.tracker->settle(found);
      if (state.plotter && state.plotter->crowded()) state.plotter->thin(points_in_plot, state.tracker->moments());
      if (!port.live && std::ranges::find(ended, port.id) == ended.end()) ended.push_back(port.id);
    }
    if (++blocks_since_sweep * kPortsSweptInABlock >= ended.size()) give_up_absent_ports(port);
    if (options.tap != nullptr) options.tap->block_done(port);
  }

  void give_up_absent_ports(const PortInfo& port) {
    blocks_since_sweep = 0;
    std::erase_if(ended, [&](PortId id) {
      const PortInfo& other = meter.ports()[id];
      const bool gone = !other.live && other.host == port.host && port.last_ns - other.last_ns > kAbsence;
      if (gone) give_up(ports[id]);
      return gone || other.live;
    });
  }

  void clock_stepped(const PortInfo& port) override {
    PortState& state = state_of(port);
    give_up(state);
    state.congested_until = std::numeric_limits<Nanos>::min();
    if (options.tap != nullptr) options.tap->clock_stepped(port);
  }

  void give_up(PortState& state) const {
    if (state.tracker) state.tracker->finish(found);
    state.tracker.reset();
    if (state.plotter) state.plotter->pack(points_in_plot);
  }

  void keep(Episode episode) {
    PortState& state = ports[episode.port_id];
    ++state.summary.episodes;
    state.summary.time_lost_ns += episode.time_lost_ns;
    // Episodes of the two directions may overlap.
    state.summary.congested_ns +=
        std::max<Nanos>(0, episode.end_ns - std::max(episode.start_ns, state.congested_until));
    state.congested_until = std::max(state.congested_until, episode.end_ns);
    if (state.plotter) state.plotter->note(episode);
    if (options.on_episode) options.on_episode(episode);
    report.episodes.push_back(std::move(episode));
    if (report.episodes.size() > options.most_episodes + options.most_episodes / 4) drop_least_episodes();
  }

  void drop_least_episodes() {
    std::vector<Episode>& episodes = report.episodes;
    if (episodes.size() <= options.most_episodes) return;
    const auto cut = episodes.begin() + static_cast<std::ptrdiff_t>(options.most_episodes);
    std::ranges::nth_element(episodes, cut, std::greater{}, &Episode::gravity);
    report.episodes_omitted += static_cast<std::uint64_t>(episodes.end() - cut);
    episodes.erase(cut, episodes.end());
  }

  void limit_plots() {
    const auto points = [&] {
      std::size_t count = 0;
      for (const PortState& state : ports) count += state.plotter ? state.plotter->points() : 0;
      return count;
    };
    while (points_in_plot > kLeastPointsInPlot && points() > kMostPlotPoints) {
      points_in_plot /= 2;
      for (PortState& state : ports) {
        if (state.plotter) state.plotter->pack(points_in_plot);
      }
    }
  }

  PortSummary summarise(const PortInfo& info) {
    PortState& state = state_of(info);
    PortSummary summary = std::move(state.summary);
    summary.info = info;
    summary.rx = state.traffic[0].summary();
    summary.tx = state.traffic[1].summary();
    if (summary.rx) summary.totals[Signal::rx_bytes] = summary.rx->bytes;
    if (summary.tx) summary.totals[Signal::tx_bytes] = summary.tx->bytes;
    summary.cnp_sent_per_gb = per_gigabyte(summary.totals[Signal::cnp_sent], summary.totals[Signal::rx_bytes]);
    summary.cnp_handled_per_gb = per_gigabyte(summary.totals[Signal::cnp_handled], summary.totals[Signal::tx_bytes]);
    if (state.plotter) state.plotter->append_plots(info.id, report.plots);
    state.plotter.reset();
    return summary;
  }
};

Analyzer::Analyzer() : Analyzer(Options{}) {}

Analyzer::Analyzer(Options options) : state_(std::make_unique<State>(std::move(options))) {}

Analyzer::~Analyzer() = default;

void Analyzer::begin_stream(StreamId id, const Schema& schema) { state_->meter.begin_stream(id, schema); }

void Analyzer::frames(StreamId id, const FrameBlock& block) { state_->meter.frames(id, block); }

void Analyzer::end_stream(StreamId id) { state_->meter.end_stream(id); }

const std::deque<PortInfo>& Analyzer::ports() const noexcept { return state_->meter.ports(); }

std::vector<Episode> Analyzer::open_episodes() const {
  std::vector<Episode> episodes;
  for (const PortState& state : state_->ports) {
    if (state.tracker) std::ranges::move(state.tracker->open_episodes(), std::back_inserter(episodes));
  }
  return episodes;
}

void Analyzer::note_clock_error(const std::string& host, std::optional<Nanos> error_ns) {
  std::optional<Nanos>& worst = state_->clocks.try_emplace(host, error_ns).first->second;
  worst = worst && error_ns ? std::max(worst, error_ns) : std::nullopt;
}

void Analyzer::flush() {
  state_->meter.end_all();
  for (PortState& state : state_->ports) {
    if (state.tracker) state_->give_up(state);
  }
  state_->ended.clear();
  state_->limit_plots();
}

Report Analyzer::finish() {
  flush();
  state_->drop_least_episodes();
  Report& report = state_->report;
  std::ranges::stable_sort(report.episodes, {}, [](const Episode& e) { return std::pair(e.start_ns, e.port_id); });
  bool timed = false;
  for (const PortInfo& info : ports()) {
    report.ports.push_back(state_->summarise(info));
    report.simulated |= info.simulated;
    if (info.frames == 0) continue;
    report.start_ns = timed ? std::min(report.start_ns, info.first_ns) : info.first_ns;
    report.end_ns = timed ? std::max(report.end_ns, info.last_ns) : info.last_ns;
    timed = true;
  }
  compare_ports(report, state_->clocks);
  return std::move(report);
}

}  // namespace rdmascope::analysis

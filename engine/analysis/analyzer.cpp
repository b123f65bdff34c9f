#include "engine/analysis/analyzer.h"

#include <algorithm>
#include <utility>

#include "engine/analysis/conditions.h"
#include "engine/analysis/findings.h"
#include "engine/analysis/fleet.h"
#include "engine/analysis/plotter.h"
#include "engine/analysis/port_totals.h"
#include "engine/analysis/tracker.h"
#include "engine/owners/ledger.h"
#include "engine/rate/meter.h"

namespace rdmascope::analysis {
namespace {

/// On average. Looking at all the ended ports after each block would take quadratic time.
constexpr std::size_t kPortsSweptInABlock = 64;

struct PortState {
  std::unique_ptr<Tracker> tracker;
  std::unique_ptr<Plotter> plotter;
  PortTotals totals;
};

rate::SignalSet signals_for(const Analyzer::Options& options) {
  rate::SignalSet signals = rate::SignalSet().set();
  if (options.tap == nullptr) signals.reset(index_of(Signal::rx_packets)).reset(index_of(Signal::tx_packets));
  return signals;
}

}  // namespace

struct Analyzer::State final : rate::IntervalSink {
  Options options;
  rate::Meter meter;
  owners::Ledger ledger;
  std::deque<PortState> ports;
  std::vector<PortId> ended;  ///< Ports that have a tracker and no stream.
  std::size_t blocks_since_sweep = 0;
  Report report;
  const Tracker::Emit emit = [this](Episode episode) { keep(std::move(episode)); };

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
    if (!state.tracker) state.tracker = std::make_unique<Tracker>(port, options.parameters);
    state.totals.add(port, signal, intervals, options.parameters);
    state.tracker->note_rate(state.totals.sustained_bps());
    state.tracker->add(signal, intervals);
    if (options.plots && signal != Signal::wire_rx_bytes && signal != Signal::wire_tx_bytes) {
      if (!state.plotter) state.plotter = std::make_unique<Plotter>();
      state.plotter->add(signal, intervals);
    }
  }

  void block_done(const PortInfo& port) override {
    PortState& state = state_of(port);
    if (state.tracker) {
      state.tracker->settle(emit);
      if (state.plotter && state.plotter->crowded(plot_points_of_port())) {
        state.plotter->thin(plot_points_of_port(), port, state.tracker->edges());
      }
      if (!port.live && std::ranges::find(ended, port.id) == ended.end()) ended.push_back(port.id);
    }
    if (++blocks_since_sweep * kPortsSweptInABlock >= ended.size()) finish_absent_ports(port);
    if (options.tap != nullptr) options.tap->block_done(port);
  }

  void finish_absent_ports(const PortInfo& port) {
    blocks_since_sweep = 0;
    std::erase_if(ended, [&](PortId id) {
      const PortInfo& other = meter.ports()[id];
      const bool gone = !other.live && other.host == port.host && port.last_ns - other.last_ns > rate::kStallTimeout;
      if (gone) finish_port(ports[id]);
      return gone || other.live;
    });
  }

  void clock_stepped(const PortInfo& port) override {
    PortState& state = state_of(port);
    finish_port(state);
    state.totals.clock_stepped();
    if (options.tap != nullptr) options.tap->clock_stepped(port);
  }

  void finish_port(PortState& state) const {
    if (state.tracker) state.tracker->finish(emit);
    state.tracker.reset();
    if (state.plotter) state.plotter->pack(plot_points_of_port());
  }

  void keep(Episode episode) {
    PortState& state = ports[episode.port_id];
    state.totals.count(episode);
    const PortInfo& port = meter.ports()[episode.port_id];
    episode.owners = ledger.ask({port.host, port.name}, episode.start_ns, episode.end_ns);
    if (state.plotter) state.plotter->note(episode);
    if (options.on_episode) options.on_episode(episode);
    report.episodes.push_back(std::move(episode));
    if (report.episodes.size() > options.most_episodes * 5 / 4) limit_episodes(report, options.most_episodes);
  }

  [[nodiscard]] std::size_t plot_points_of_port() const { return options.most_plot_points / ports.size(); }
};

Analyzer::Analyzer() : Analyzer(Options{}) {}

Analyzer::Analyzer(Options options) : state_(std::make_unique<State>(std::move(options))) {}

Analyzer::~Analyzer() = default;

void Analyzer::expect(const Schema& schema) { state_->meter.expect(schema); }

void Analyzer::begin_stream(StreamId id, const Schema& schema) {
  state_->ledger.begin_stream(id, schema);
  state_->meter.begin_stream(id, schema);
}

void Analyzer::frames(StreamId id, const FrameBlock& block) {
  state_->ledger.frames(id, block);
  state_->meter.frames(id, block);
}

void Analyzer::end_stream(StreamId id) {
  state_->ledger.end_stream(id);
  state_->meter.end_stream(id);
}

const std::deque<PortInfo>& Analyzer::ports() const noexcept { return state_->meter.ports(); }

std::vector<Episode> Analyzer::open_episodes() const {
  std::vector<Episode> episodes;
  for (const PortState& state : state_->ports) {
    if (state.tracker) std::ranges::move(state.tracker->open_episodes(), std::back_inserter(episodes));
  }
  return episodes;
}

PerSignal<Total> Analyzer::recent_totals(PortId port) const {
  return port < state_->ports.size() ? state_->ports[port].totals.recent() : PerSignal<Total>{};
}

std::vector<Finding> Analyzer::recent_conditions(PortId port) const {
  const PortInfo& info = ports().at(port);
  const PerSignal<Total> totals = recent_totals(port);
  std::vector<Finding> findings = conditions_of(info, totals, state_->options.parameters);
  std::erase_if(findings, [&](const Finding& one) { return may_still_be_down(one, info, totals); });
  rank(findings);
  return findings;
}

void Analyzer::note_clock_error(const std::string& host, std::optional<Nanos> error_ns) {
  std::optional<Nanos>& worst = state_->report.clock_errors.try_emplace(host, error_ns).first->second;
  worst = worst && error_ns ? std::max(worst, error_ns) : std::nullopt;
}

void Analyzer::flush() {
  state_->meter.end_all();
  for (PortState& state : state_->ports) {
    if (state.tracker) state_->finish_port(state);
  }
  state_->ended.clear();
  state_->ledger.flush();
}

Report Analyzer::summarise() {
  flush();
  Report& report = state_->report;
  limit_episodes(report, state_->options.most_episodes);
  report.ports.reserve(ports().size());
  for (const PortInfo& info : ports()) {
    PortState& state = state_->state_of(info);
    report.ports.push_back(state.totals.summary(info));
    if (state.plotter) std::exchange(state.plotter, nullptr)->move_plots(info.id, report.plots);
  }
  report.parameters = state_->options.parameters;
  return std::move(report);
}

Report Analyzer::finish() {
  Report report = summarise();
  conclude(report);
  return report;
}

}  // namespace rdmascope::analysis

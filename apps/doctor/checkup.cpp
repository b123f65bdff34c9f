#include "apps/doctor/checkup.h"

#include <algorithm>
#include <limits>
#include <set>

#include "apps/doctor/forecast.h"
#include "apps/doctor/probe.h"
#include "engine/base/thread.h"
#include "engine/model/roles.h"
#include "engine/plan/inventory.h"

namespace rdmascope::doctor {
namespace {

constexpr Nanos kHiddenStaleness = 20 * kMillisecond;

/// One source's probes of one device.
struct Bench {
  const plan::SourceSurvey* survey;
  std::shared_ptr<std::vector<Probe>> probes = std::make_shared<std::vector<Probe>>();  ///< Null once it has hung.

  void run(Nanos length, const std::function<void(std::vector<Probe>&)>& work) {
    if (!probes) return;
    AsyncCall<bool> call("probe", [probes = probes, work] {
      work(*probes);
      return true;
    });
    const Nanos deadline = monotonic_now() + length + plan::kSilenceTimeout;
    // On a busy host a thread is slow for want of a CPU, which is no fault of the device.
    while (!call.wait_until(deadline + call.time_runnable())) {
      if (monotonic_now() > deadline + call.time_runnable()) return probes.reset();
    }
    (void)call.take();
  }
};

Bench open_bench(const Device& device, const plan::SourceSurvey& survey, const plan::Request& request) {
  Bench bench{&survey};
  bench.run(0, [device, survey, request](std::vector<Probe>& probes) {
    for (const Offer& offer : survey.survey.offers) {
      std::vector<bool> wanted;
      for (const Counter& counter : offer.counters) wanted.push_back(request.selection.wants(counter));
      Schema schema = plan::schema_of(device, survey.source, offer);
      schema.counters = subset(offer.counters, wanted);
      simd::order_for_speed(schema.counters);
      if (!schema.counters.empty()) probes.emplace_back(std::move(schema), offer, request.firmware_share);
    }
  });
  return bench;
}

/// Three sweeps of all sources, far enough apart for any cache to expire. Whatever one source shows in the middle
/// sweep lies between what another shows in the outer two.
void bracket(std::vector<Bench>& benches, Nanos staleness) {
  for (int sweep = 0; sweep < 3; ++sweep) {
    if (sweep != 0) sleep_for(staleness);
    for (Bench& bench : benches) {
      bench.run(0, [](std::vector<Probe>& probes) {
        Probe::read_all(probes);
        for (Probe& probe : probes) probe.snapshot();
      });
    }
  }
}

void compare(const Probe& probe, const Probe& reference, std::vector<Comparison>& comparisons) {
  const std::vector<Counter>& theirs = reference.schema().counters;
  for (std::size_t i = 0; i < probe.schema().counters.size(); ++i) {
    const Counter& counter = probe.schema().counters[i];
    const auto twin = std::ranges::find(theirs, counter.name, &Counter::name);
    // Readers of a register that clears take counts from each other.
    const auto counts = [](const Counter& each) {
      return each.behaviour == Behaviour::wraps || each.behaviour == Behaviour::saturates;
    };
    if (twin == theirs.end() || !counts(counter) || !counts(*twin)) continue;
    const auto own = [&](std::size_t sweep) { return probe.snapshots().at(sweep)[i]; };
    const auto other = [&](std::size_t sweep) { return reference.snapshots().at(sweep)[twin - theirs.begin()]; };
    if (!own(1) || !own(4) || !other(0) || !other(2) || !other(3) || !other(5)) continue;
    comparisons.push_back({.counter = counter.name,
                           .reference = reference.schema().source,
                           .least = *other(3) - *other(2),
                           .most = *other(5) - *other(0),
                           .source = probe.schema().source,
                           .growth = *own(4) - *own(1)});
  }
}

PortFinding& port_named(DeviceFinding& finding, const Schema& schema) {
  const auto found = std::ranges::find(finding.ports, schema.port_name(), &PortFinding::name);
  if (found != finding.ports.end()) return *found;
  return finding.ports.emplace_back(PortFinding{.name = schema.port_name(),
                                                .port = schema.port,
                                                .remote_lid = schema.scope == Scope::remote ? schema.lid : std::nullopt,
                                                .link_layer = schema.link_layer,
                                                .rate_bps = schema.rate_bps});
}

/// A problem of the whole device is every port's.
void add_problem(DeviceFinding& finding, const std::string& source, const Refusal& refusal) {
  std::vector<std::optional<std::uint32_t>> ports{refusal.port};
  if (!refusal.port && !finding.device.ports.empty()) {
    ports.clear();
    for (const Port& port : finding.device.ports) {
      if (!port.is_unused()) ports.emplace_back(port.number);
    }
  }
  for (const auto& number : ports) {
    auto& sources = port_named(finding, {.device = finding.device.name, .port = number}).sources;
    const auto own = std::ranges::find(sources, source, &SourceFinding::source);
    (own != sources.end() ? *own : sources.emplace_back(SourceFinding{.source = source}))
        .problems.push_back(refusal.reason);
  }
}

void add_probe(DeviceFinding& finding, const Probe& probe, std::set<std::string>& taken) {
  const Schema& schema = probe.schema();
  PortFinding& port = port_named(finding, schema);
  SourceFinding& source = port.sources.emplace_back(probe.finding());
  if (!source.usable) return;
  for (const Counter& counter : schema.counters) {
    if (taken.insert(port.name + "/" + schema.label + "/" + counter.name).second) ++source.chosen;
  }
}

/// bnxt_re stops refreshing a group of counters after one failed query, and reports no error. Traffic that another
/// group counts meanwhile gives that away.
void find_frozen(const Probe& probe, std::vector<std::string>& frozen) {
  constexpr std::uint64_t kClearTraffic = 1000;  // Counters of one role may differ by a little management traffic.
  const std::vector<Counter>& counters = probe.schema().counters;
  const Probe::Totals& first = probe.snapshots().front();
  const Probe::Totals& last = probe.snapshots().back();
  for (const char* role : {"rx_packets", "tx_packets", "rx_bytes", "tx_bytes"}) {
    std::map<std::uint8_t, std::uint64_t> growth;  // By rank.
    for (std::size_t i = 0; i < counters.size(); ++i) {
      if (counters[i].role == role && first[i] && last[i]) growth[counters[i].rank] += *last[i] - *first[i];
    }
    if (std::ranges::none_of(growth, [&](const auto& rank) { return rank.second >= kClearTraffic; })) continue;
    for (std::size_t i = 0; i < counters.size(); ++i) {
      const bool stood = counters[i].role == role && first[i] && last[i] && growth[counters[i].rank] == 0;
      const bool had_time = counters[i].refresh_ns < probe.observed_for();
      if (stood && had_time && std::ranges::count(frozen, counters[i].name) == 0) frozen.push_back(counters[i].name);
    }
  }
}

void add_forecast(DeviceFinding& finding, const Forecast& forecast, double firmware_share) {
  const Schema& schema = forecast.plan->schema;
  PortFinding& port = port_named(finding, schema);
  const Pace pace = forecast.demand.pace();
  port.streams.push_back({schema.name, schema.counters.size(), pace, plan::explain_limit(pace.limit, firmware_share)});
  const auto is_pause = [](const Counter& counter) {
    return (counter.role == "pause_rx" || counter.role == "pause_tx") && counter.rank != kPartialRank;
  };
  const Nanos resolution = std::max(pace.period_ns, schema.refresh_ns());
  if (schema.link_layer == LinkLayer::infiniband || std::ranges::none_of(schema.counters, is_pause)) return;
  if (port.pause_resolution && port.pause_resolution->first <= resolution) return;
  const auto registers = schema.metadata.find("registers");
  port.pause_resolution = {resolution, registers != schema.metadata.end() ? registers->second : schema.source};
}

DeviceFinding sum_up(const Device& device, const std::vector<Bench>& benches) {
  DeviceFinding finding{.device = device};
  for (const Port& port : device.ports) {
    if (port.is_unused()) continue;
    port_named(finding,
               {.device = device.name, .port = port.number, .link_layer = port.link_layer, .rate_bps = port.rate_bps});
  }
  std::set<std::string> taken;
  std::vector<const Probe*> cheaper;
  for (const Bench& bench : benches) {
    const auto& [source, survey] = *bench.survey;
    if (!bench.probes) add_problem(finding, source, {.reason = plan::silence_message()});
    for (std::size_t i = 0; bench.probes && i < bench.probes->size(); ++i) {
      const Probe& probe = (*bench.probes)[i];
      add_probe(finding, probe, taken);
      find_frozen(probe, port_named(finding, probe.schema()).frozen);
      for (const Probe* other : cheaper) {
        if (other->schema().port_name() != probe.schema().port_name() || other->schema().label != probe.schema().label)
          continue;
        compare(*other, probe, port_named(finding, probe.schema()).comparisons);
      }
      cheaper.push_back(&probe);
    }
    for (const Refusal& refusal : survey.refusals) add_problem(finding, source, refusal);
  }
  return finding;
}

DeviceFinding check_device(const Device& device, const std::vector<plan::SourceSurvey>& surveys,
                           const plan::Request& request, Nanos length, std::size_t functions) {
  std::vector<Bench> benches;
  Nanos staleness = 0;
  std::map<std::string, std::string> offered_by;
  for (const plan::SourceSurvey& survey : surveys) {
    benches.push_back(open_bench(device, survey, request));
    for (const Offer& offer : survey.survey.offers) {
      for (const Counter& counter : offer.counters) {
        const bool shared = offered_by.try_emplace(counter.name, survey.source).first->second != survey.source;
        if (shared) staleness = std::max(staleness, counter.refresh_ns + kHiddenStaleness);
      }
    }
  }
  bracket(benches, staleness);
  for (Bench& bench : benches) {
    bench.run(length, [length, functions](std::vector<Probe>& probes) {
      if (!probes.empty()) Probe::sample(probes, length, functions);
    });
  }
  bracket(benches, staleness);
  return sum_up(device, benches);
}

/// Whoever asks about other nodes' ports needs no word of local ones that have nothing to show.
void drop_bystanders(std::vector<DeviceFinding>& findings) {
  const auto has_remote = [](const DeviceFinding& device) {
    return std::ranges::any_of(device.ports, [](const PortFinding& port) { return port.remote_lid.has_value(); });
  };
  if (std::ranges::none_of(findings, has_remote)) return;
  for (DeviceFinding& device : findings) {
    std::erase_if(device.ports, [](const PortFinding& port) { return port.sources.empty(); });
  }
  std::erase_if(findings, [](const DeviceFinding& device) { return device.ports.empty() && device.failure.empty(); });
}

}  // namespace

std::vector<DeviceFinding> check_up(const Backends& backends, const plan::Request& request, Nanos length) {
  std::vector<plan::ProbeResult> inventory = plan::take_inventory(backends, request, plan::ProbeDepth::streams);
  const std::vector<Forecast> forecasts = forecast_streams(inventory, request.firmware_share);
  plan::check_counters(request.selection, inventory);
  std::map<std::string, std::size_t> functions;  // By card.
  for (plan::ProbeResult& result : inventory) {
    result.opened.clear();  // A second reader would take counts from registers that clear on read.
    ++functions[result.device.card_or_name()];
  }

  std::vector<AsyncCall<DeviceFinding>> calls;
  for (const plan::ProbeResult& result : inventory) {
    calls.emplace_back("check", [device = result.device, surveys = result.surveys, failure = result.failure, request,
                                 length, sharers = functions[result.device.card_or_name()]] {
      if (!failure.empty()) return DeviceFinding{.device = device, .failure = failure};
      return check_device(device, surveys, request, length, sharers);
    });
  }
  for (auto& call : calls) (void)call.wait_until(std::numeric_limits<Nanos>::max());
  std::vector<DeviceFinding> findings;
  for (auto& call : calls) {
    DeviceFinding& finding = findings.emplace_back(call.take());
    for (const Forecast& each : forecasts) {
      if (each.plan->schema.device == finding.device.name) add_forecast(finding, each, request.firmware_share);
    }
  }
  drop_bystanders(findings);
  return findings;
}

}  // namespace rdmascope::doctor

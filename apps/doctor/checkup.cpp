#include "apps/doctor/checkup.h"

#include <algorithm>
#include <limits>
#include <set>

#include "apps/doctor/probe.h"
#include "engine/model/roles.h"
#include "engine/plan/streams.h"

namespace rdmascope::doctor {
namespace {

constexpr Nanos kPatience = 10 * kSecond;
constexpr Nanos kHiddenStaleness = 20 * kMillisecond;

/// One source's probes of one device.
struct Bench {
  const plan::SourceSurvey* survey;
  std::shared_ptr<std::vector<Probe>> probes = std::make_shared<std::vector<Probe>>();  ///< Null once it has hung.

  void run(Nanos length, const std::function<void(std::vector<Probe>&)>& work) {
    if (!probes) return;
    Errand<bool> errand("probe", [probes = probes, work] {
      work(*probes);
      return true;
    });
    if (!errand.wait_until(monotonic_now() + length + kPatience) || !errand.take()) probes.reset();
  }
};

Bench open_bench(const Device& device, const plan::SourceSurvey& survey, const Selection& selection) {
  Bench bench{&survey};
  bench.run(0, [device, survey, selection](std::vector<Probe>& probes) {
    for (const Offer& offer : survey.survey.offers) {
      std::vector<bool> wanted;
      for (const Counter& counter : offer.counters) wanted.push_back(selection.wants(counter));
      Schema schema = plan::schema_of(device, survey.source, offer);
      schema.counters = subset(offer.counters, wanted);
      simd::order_for_speed(schema.counters);
      if (!schema.counters.empty()) probes.emplace_back(std::move(schema), offer);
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
  return finding.ports.emplace_back(
      PortFinding{.name = schema.port_name(),
                  .port = schema.port,
                  .remote_lid = schema.metadata.contains("remote") ? schema.lid : std::nullopt,
                  .link_layer = schema.link_layer,
                  .rate_bps = schema.rate_bps});
}

/// A problem of the whole device is every port's.
void add_problem(DeviceFinding& finding, const std::string& source, const Refusal& refusal) {
  std::vector<std::optional<std::uint32_t>> ports{refusal.port};
  if (!refusal.port && !finding.device.ports.empty()) {
    ports.clear();
    for (const Port& port : finding.device.ports) ports.emplace_back(port.number);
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
    const bool pause = counter.role == "pause_rx" || counter.role == "pause_tx";
    if (pause && (!port.pause_resolution || source.shortest_period_ns < port.pause_resolution->first)) {
      port.pause_resolution = {source.shortest_period_ns, source.source};
    }
  }
}

DeviceFinding sum_up(const Device& device, const std::vector<Bench>& benches) {
  DeviceFinding finding{.device = device};
  for (const Port& port : device.ports) {
    port_named(finding,
               {.device = device.name, .port = port.number, .link_layer = port.link_layer, .rate_bps = port.rate_bps});
  }
  std::set<std::string> taken;
  std::vector<const Probe*> cheaper;
  for (const Bench& bench : benches) {
    const auto& [source, survey] = *bench.survey;
    if (!bench.probes)
      add_problem(finding, source, {.reason = "a read did not return; look for firmware errors in dmesg"});
    for (std::size_t i = 0; bench.probes && i < bench.probes->size(); ++i) {
      const Probe& probe = (*bench.probes)[i];
      add_probe(finding, probe, taken);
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

DeviceFinding check_device(const plan::Examined& examined, const Selection& selection, Nanos length) {
  if (!examined.failure.empty()) return {.device = examined.device, .failure = examined.failure};
  std::vector<Bench> benches;
  Nanos staleness = 0;
  std::map<std::string, std::string> offered_by;
  for (const plan::SourceSurvey& survey : examined.surveys) {
    benches.push_back(open_bench(examined.device, survey, selection));
    for (const Offer& offer : survey.survey.offers) {
      for (const Counter& counter : offer.counters) {
        const bool shared = offered_by.try_emplace(counter.name, survey.source).first->second != survey.source;
        if (shared) staleness = std::max(staleness, counter.refresh_ns + kHiddenStaleness);
      }
    }
  }
  bracket(benches, staleness);
  for (Bench& bench : benches) {
    bench.run(length, [length](std::vector<Probe>& probes) {
      if (!probes.empty()) Probe::sample(probes, length);
    });
  }
  bracket(benches, staleness);
  return sum_up(examined.device, benches);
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

std::vector<DeviceFinding> check_up(const Backends& backends, const Selection& selection, Nanos length) {
  const std::vector<plan::Examined> inventory = plan::take_inventory(backends, selection);
  if (inventory.empty()) throw Error(plan::no_device_message(!selection.excluded.empty()));
  std::vector<Counter> offered;
  for (const plan::Examined& examined : inventory) {
    for (const auto& [source, survey] : examined.surveys) {
      for (const Offer& offer : survey.offers)
        offered.insert(offered.end(), offer.counters.begin(), offer.counters.end());
    }
  }
  if (!offered.empty()) selection.check_counters(offered);

  std::vector<Errand<DeviceFinding>> errands;
  for (const plan::Examined& examined : inventory) {
    errands.emplace_back("check", [examined, selection, length] { return check_device(examined, selection, length); });
  }
  std::vector<DeviceFinding> findings;
  for (auto& errand : errands) {
    if (errand.wait_until(std::numeric_limits<Nanos>::max())) findings.push_back(errand.take());
  }
  drop_bystanders(findings);
  return findings;
}

}  // namespace rdmascope::doctor

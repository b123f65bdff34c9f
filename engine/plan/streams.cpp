#include "engine/plan/streams.h"

#include <algorithm>
#include <map>

#include "engine/base/host.h"
#include "engine/model/catalog.h"
#include "engine/model/roles.h"
#include "engine/simd/extender.h"

namespace rdmascope::plan {
namespace {

// Where reads cost firmware time, only one of these is worth a second fast stream on a port.
constexpr std::string_view kEssentialRoles[] = {"rx_bytes", "tx_bytes", "ecn_marked_rx", "cnp_sent", "cnp_handled",
                                                "cnp_rx",   "pause_rx", "pause_tx",      "xmit_wait"};

struct Candidate {
  const Offer* offer;
  Schema schema;
  std::string key;
  bool active;  ///< Its port is up and is no representor.
};

/// What the cheaper sources have taken of one port.
struct Taken {
  std::set<std::string> names;
  std::set<std::string> fast_roles;
};

bool any(const std::vector<bool>& bits) { return std::ranges::find(bits, true) != bits.end(); }

/// Owners need a port's packets often, to tell how far a QP's sequence numbers can have moved.
bool serves_owners(const Counter& counter, const Candidate& candidate, const Request& request, const Taken& taken) {
  return request.owners != Owners::off && candidate.schema.scope == Scope::port && counter.rank != kPartialRank &&
         (counter.role == "rx_packets" || counter.role == "tx_packets") && !taken.fast_roles.contains(counter.role);
}

bool is_urgent(const Counter& counter, const Candidate& candidate, const Taken& taken) {
  const catalog::Role* role = catalog::find_role(counter.role);
  if (role == nullptr || !role->urgent || counter.rank == kPartialRank) return false;
  if (taken.fast_roles.contains(counter.role)) return false;
  // Ethernet has no credits to wait for.
  if (counter.role == "xmit_wait" && candidate.schema.link_layer == LinkLayer::ethernet) return false;
  const bool second_costs_firmware = is_budgeted(candidate.offer->burden) && !taken.names.empty();
  return !second_costs_firmware || std::ranges::count(kEssentialRoles, counter.role) != 0;
}

Nanos default_period(const Offer& offer, const std::vector<bool>& fast) {
  for (std::size_t i = 0; i < fast.size(); ++i) {
    if (fast[i] && offer.counters[i].refresh_ns != 0) return offer.default_period_ns;
  }
  return offer.uncached_period_ns.value_or(offer.default_period_ns);
}

StreamPlan& add_stream(const Candidate& candidate, const std::vector<bool>& keep, const std::string& suffix,
                       Nanos period, std::vector<StreamPlan>& plans) {
  StreamPlan& plan = plans.emplace_back(StreamPlan{.schema = candidate.schema,
                                                   .offer_key = candidate.key,
                                                   .burden = candidate.offer->burden,
                                                   .open = candidate.offer->open});
  plan.schema.name += suffix;
  plan.schema.period_ns = period;
  plan.schema.counters = subset(candidate.offer->counters, keep);
  simd::order_for_speed(plan.schema.counters);
  return plan;
}

void plan_offer(const Candidate& candidate, const Request& request, Taken& taken, std::vector<StreamPlan>& plans) {
  const Offer& offer = *candidate.offer;
  std::vector<bool> chosen;
  std::vector<bool> fast;
  for (const Counter& counter : offer.counters) {
    const bool for_owners = serves_owners(counter, candidate, request, taken);
    const bool wanted =
        request.owners == Owners::only ? offer.scope == Scope::qp_set : request.selection.wants(counter);
    chosen.push_back((wanted || for_owners) && !taken.names.contains(counter.name));
    fast.push_back(chosen.back() && (for_owners || is_urgent(counter, candidate, taken)));
  }
  if (!any(chosen)) return;

  const bool first_of_port = taken.names.empty();
  const bool picked = !request.selection.counters.empty();
  const bool leads = picked || (candidate.active && (any(fast) || first_of_port));
  const bool insisted = request.period_ns && request.names_source(candidate.schema.source);
  // Whoever picks counters, or a period and what is to be read at it, gets just that. Otherwise a period still applies
  // to all, unless that would be at the firmware's expense.
  const bool budgeted = is_budgeted(offer.burden);
  const bool tiered = request.tiers && !request.pma_view && !picked && (!request.period_ns || (budgeted && !insisted));
  if (tiered && budgeted && !leads) {
    fast.assign(fast.size(), false);
  } else if (!tiered || (!offer.cheaper_in_part && (any(fast) || first_of_port))) {
    fast = chosen;
  }

  const Nanos period = request.period_ns.value_or(default_period(offer, fast));
  std::vector<bool> slow = chosen;
  for (std::size_t i = 0; i < fast.size(); ++i) {
    if (chosen[i]) taken.names.insert(offer.counters[i].name);
    if (!fast[i]) continue;
    slow[i] = false;
    if (offer.counters[i].rank != kPartialRank) taken.fast_roles.insert(offer.counters[i].role);
  }
  if (any(fast) && period >= request.slow_period_ns) {
    fast = chosen;
    slow.clear();
  }
  if (any(fast)) {
    StreamPlan& plan = add_stream(candidate, fast, "", period, plans);
    plan.period_asked = request.period_ns.has_value() && request.owners != Owners::only;
    plan.priority = insisted                                ? Priority::exempt
                    : leads && offer.scope != Scope::qp_set ? Priority::fast
                                                            : Priority::background;
  }
  if (any(slow)) add_stream(candidate, slow, any(fast) ? ".slow" : "", std::max(period, request.slow_period_ns), plans);
}

}  // namespace

Schema schema_of(const Device& device, const std::string& source, const Offer& offer) {
  Schema schema{.host = host_name(),
                .device = device.name,
                .aliases = device.aliases,
                .driver = device.driver,
                .port = offer.port,
                .lid = offer.lid,
                .source = source,
                .scope = offer.remote ? Scope::remote
                         : offer.port ? offer.scope
                                      : Scope::device,
                .label = offer.label,
                .period_ns = offer.default_period_ns,
                .simulated = device.simulated,
                .metadata = offer.metadata,
                .counters = offer.counters};
  const Port* port = offer.remote ? &*offer.remote : offer.port ? device.find_port(*offer.port) : nullptr;
  if (port != nullptr) {
    schema.link_layer = port->link_layer;
    schema.rate_bps = port->rate_bps;
    schema.link = port->link;
    schema.metadata.insert(port->metadata.begin(), port->metadata.end());
  } else if (const Port* uplink = device.uplink(); uplink != nullptr && !offer.port) {
    schema.link = uplink->link;
  }
  if (offer.remote) {
    schema.metadata.emplace("remote", "true");
  } else {
    schema.card = device.card;
    schema.metadata.insert(device.metadata.begin(), device.metadata.end());
  }
  schema.name = schema.port_name() + "/" + source + (offer.suffix().empty() ? "" : "." + offer.suffix());
  return schema;
}

std::vector<StreamPlan> plan_streams(const Device& device, const std::vector<SourceSurvey>& surveys,
                                     const Request& request, const std::set<std::string>& failing) {
  std::vector<Candidate> candidates;
  for (const auto& [source, survey] : surveys) {
    for (const Offer& offer : survey.offers) {
      Schema schema = schema_of(device, source, offer);
      schema.counters.clear();
      schema.pma_view = request.pma_view && offer.port;
      std::string key = schema.name.substr(device.name.size() + 1);
      const Port* port = offer.port && !offer.remote ? device.find_port(*offer.port) : nullptr;
      const bool active = port == nullptr || (port->kind != PortKind::representor && !port->is_down());
      candidates.push_back({&offer, std::move(schema), std::move(key), active});
    }
  }
  std::ranges::stable_partition(candidates,
                                [&](const Candidate& candidate) { return !failing.contains(candidate.key); });

  const Request own = request.for_device(device);
  std::map<std::pair<std::string, std::string>, Taken> taken;
  std::vector<StreamPlan> plans;
  for (const Candidate& candidate : candidates) {
    // In switchdev mode the device's counters are the uplink's, and a source may offer them under either name.
    Schema port{.device = device.name, .port = candidate.schema.port, .lid = candidate.schema.lid};
    port.scope = candidate.schema.scope;
    if (const Port* uplink = device.uplink(); uplink != nullptr && !port.port) port.port = uplink->number;
    plan_offer(candidate, own, taken[{port.port_name(), candidate.schema.label}], plans);
  }
  return plans;
}

}  // namespace rdmascope::plan

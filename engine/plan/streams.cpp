#include "engine/plan/streams.h"

#include <algorithm>
#include <map>

#include "engine/base/host.h"
#include "engine/model/catalog.h"
#include "engine/model/roles.h"
#include "engine/simd/extender.h"

namespace rdmascope::plan {
namespace {

struct Candidate {
  const Offer* offer;
  Schema schema;
  std::string key;
};

/// What the cheaper sources have taken of one port.
struct Taken {
  std::set<std::string> names;
  std::set<std::string> fast_roles;
};

bool is_urgent(const Counter& counter) {
  const catalog::Role* role = catalog::find_role(counter.role);
  return role != nullptr && role->urgent;
}

void add_stream(const Candidate& candidate, const std::vector<bool>& keep, const std::string& suffix, Nanos period,
                std::vector<StreamPlan>& plans) {
  StreamPlan& plan = plans.emplace_back(StreamPlan{.schema = candidate.schema,
                                                   .offer_key = candidate.key,
                                                   .burden = candidate.offer->burden,
                                                   .open = candidate.offer->open});
  plan.schema.name += suffix;
  plan.schema.period_ns = period;
  plan.schema.counters = subset(candidate.offer->counters, keep);
  simd::order_for_speed(plan.schema.counters);
}

void plan_offer(const Candidate& candidate, const Request& request, Taken& taken, std::vector<StreamPlan>& plans) {
  const Offer& offer = *candidate.offer;
  const bool named = request.names_source(candidate.schema.source);
  const bool first_of_port = taken.names.empty();
  std::vector<bool> chosen;
  std::vector<bool> fast;
  for (const Counter& counter : offer.counters) {
    chosen.push_back(request.selection.wants(counter) && taken.names.insert(counter.name).second);
    fast.push_back(chosen.back() && is_urgent(counter) && !taken.fast_roles.contains(counter.role));
  }
  const auto any = [](const std::vector<bool>& bits) { return std::ranges::find(bits, true) != bits.end(); };
  if (!any(chosen)) return;

  // Whoever picks counters, or a period and what is to be read at it, gets just that. Otherwise a period still applies
  // to all, unless that would be at the firmware's expense.
  const bool spares_device = offer.burden == Burden::firmware || offer.burden == Burden::rtnl;
  const bool tiered = request.tiers && !request.pma_view && request.selection.counters.empty() &&
                      (!request.period_ns || (spares_device && !named));
  const bool whole = !offer.cheaper_in_part && (any(fast) || first_of_port);
  if (!tiered || whole) fast = chosen;

  const Nanos period = request.period_ns.value_or(offer.default_period_ns);
  std::vector<bool> slow = chosen;
  for (std::size_t i = 0; i < fast.size(); ++i) {
    if (!fast[i]) continue;
    slow[i] = false;
    taken.fast_roles.insert(offer.counters[i].role);
  }
  if (any(fast) && period >= request.slow_period_ns) {
    fast = chosen;
    slow.clear();
  }
  if (any(fast)) {
    add_stream(candidate, fast, "", period, plans);
    plans.back().period_asked = request.period_ns.has_value();
    plans.back().period_insisted = request.period_ns && named;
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
                .label = offer.label,
                .period_ns = offer.default_period_ns,
                .simulated = device.simulated,
                .metadata = offer.metadata,
                .counters = offer.counters};
  const Port* port = offer.remote ? &*offer.remote : offer.port ? device.find_port(*offer.port) : nullptr;
  if (port != nullptr) {
    schema.link_layer = port->link_layer;
    schema.rate_bps = port->rate_bps;
    schema.metadata.insert(port->metadata.begin(), port->metadata.end());
  }
  if (offer.remote) {
    schema.metadata.emplace("remote", "true");
  } else {
    schema.metadata.insert(device.metadata.begin(), device.metadata.end());
  }
  schema.scope = implied_scope(schema);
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
      candidates.push_back({&offer, std::move(schema), std::move(key)});
    }
  }
  std::ranges::stable_partition(candidates,
                                [&](const Candidate& candidate) { return !failing.contains(candidate.key); });

  const Request own = request.for_device(device);
  std::map<std::pair<std::string, std::string>, Taken> taken;
  std::vector<StreamPlan> plans;
  for (const Candidate& candidate : candidates) {
    plan_offer(candidate, own, taken[{candidate.schema.port_name(), candidate.schema.label}], plans);
  }
  return plans;
}

}  // namespace rdmascope::plan

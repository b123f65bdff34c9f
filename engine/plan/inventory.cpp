#include "engine/plan/inventory.h"

#include <algorithm>

#include "engine/plan/prober.h"

namespace rdmascope::plan {

std::vector<ProbeResult> take_inventory(const Backends& backends, const Request& request, ProbeDepth depth) {
  std::vector<Found> found = scan_devices(backends);
  check_selection(request.selection, found);
  std::erase_if(found, [&](const Found& device) { return !request.selection.wants(device.presence); });

  std::vector<std::optional<ProbeResult>> results(found.size());
  std::map<std::size_t, Prober> probers;
  for (; std::ranges::any_of(results, std::logical_not()); sleep_for(kMillisecond)) {
    std::set<std::string> busy_cards;  // One function of a card at a time, as in the engine.
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (results[i] || busy_cards.contains(found[i].presence.card_or_name())) continue;
      const auto [entry, is_new] = probers.try_emplace(i, backends);
      Prober& prober = entry->second;
      if (is_new) prober.start({found[i], depth, request}, monotonic_now());
      results[i] = prober.poll(monotonic_now());
      if (!results[i] && !prober.has_silent_call()) busy_cards.insert(found[i].presence.card_or_name());
    }
  }
  std::vector<ProbeResult> inventory;
  for (auto& result : results) {
    if (result && result->usage_error) std::rethrow_exception(result->usage_error);
    if (result) inventory.push_back(std::move(*result));
  }
  return inventory;
}

void check_counters(const Selection& selection, const std::vector<ProbeResult>& inventory) {
  std::vector<Counter> offered;
  for (const ProbeResult& result : inventory) {
    for (const auto& [source, survey] : result.surveys) {
      for (const Offer& offer : survey.offers) std::ranges::copy(offer.counters, std::back_inserter(offered));
    }
  }
  if (!offered.empty()) selection.check_counters(offered);
}

}  // namespace rdmascope::plan

#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/model/schema.h"
#include "engine/plan/budget.h"
#include "engine/plan/request.h"

namespace rdmascope::plan {

struct SourceSurvey {
  std::string source;
  Survey survey;
};

struct StreamPlan {
  Schema schema;  ///< With the period that it would like; the budget may stretch that.
  /// "1/sysfs": the offer that it comes from. It survives a rename, and the fast and the slow stream share it.
  std::string offer_key;
  Burden burden = Burden::firmware;
  Priority priority = Priority::background;
  bool period_asked = false;  ///< The user chose the period.
  decltype(Offer::open) open;
};

/// The schema of all of an offer's counters at its default period.
[[nodiscard]] Schema schema_of(const Device& device, const std::string& source, const Offer& offer);

/// Gives each selected counter to the cheapest source that offers it, once, and sorts them into streams by period.
/// The offers in `failing` go last, and so keep only what no other source has.
[[nodiscard]] std::vector<StreamPlan> plan_streams(const Device& device, const std::vector<SourceSurvey>& surveys,
                                                   const Request& request, const std::set<std::string>& failing = {});

}  // namespace rdmascope::plan

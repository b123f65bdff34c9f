#pragma once

#include <string>
#include <string_view>

#include "apps/explain/explain.h"

/// The words for a job's steps and stragglers.
namespace rdmascope::explain {

/// "late_host" or "slow_sender".
[[nodiscard]] std::string_view kind_of(steps::Lag lag);

/// Sentences on the job's steps and on how its ports were compared, or on there being none.
[[nodiscard]] std::string steps_in_words(const analysis::Report& report);

/// What a finding is about: its first port, or else a host, a rail or a number of ports.
[[nodiscard]] std::string place_of(const analysis::Finding& finding, const analysis::Report& report);

/// Adds a finding's delay to its evidence, if it has one.
void add_delay(Explanation& text, const analysis::Finding& finding, const analysis::Report& report);

}  // namespace rdmascope::explain

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/compare/limit.h"

/// What the text, the JSON and the page of a comparison all say.
namespace rdmascope::compare {

/// "4.2 ms". A dash if it is empty.
[[nodiscard]] std::string format_value(Metric metric, std::optional<double> value);
/// "+12%", "from 0".
[[nodiscard]] std::string format_change(const Change& change);
[[nodiscard]] std::string_view to_string(Change::Verdict verdict);
/// "worse", "within the steps' own spread of 310 us", "not measured before".
[[nodiscard]] std::string verdict_words(const Change& change);

/// The answer in a sentence, without its full stop.
[[nodiscard]] std::string headline_of(const Comparison& comparison);
/// "256 ports on 32 hosts, 25 steps, 500 ms from 2026-12-25 03:12:07 UTC".
[[nodiscard]] std::string scope_of(const Report& report);
/// Sentences on what limits the comparison.
[[nodiscard]] std::vector<std::string> caveats_of(const Comparison& comparison);

/// "appeared", "gone", "warning, was info"; empty for one that goes on as it was.
[[nodiscard]] std::string status_of(const FindingPair& pair);
/// "gpu017 mlx5_3/1", or how many ports for a finding that blames none.
[[nodiscard]] std::string subject_of(const Finding& finding, const Report& report);
/// "all 256 ports", "gpu017 mlx5_3/1 and gpu018 mlx5_3/1".
[[nodiscard]] std::string ports_of(const SettingChange& change, const Comparison& comparison);
/// What to say in place of a list of settings; empty if some differ.
[[nodiscard]] std::string without_setting_changes(const Comparison& comparison);

[[nodiscard]] std::string_view to_string(Limit::Outcome outcome);
/// "step_time>+5%: 3.75 ms before and 4.2 ms after, +12%".
[[nodiscard]] std::string limit_words(const Limit& limit, const Comparison& comparison);

}  // namespace rdmascope::compare

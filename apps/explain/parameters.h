#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/command.h"
#include "engine/analysis/parameters.h"

namespace rdmascope::explain {

/// For every command that analyses.
inline constexpr cli::Option kParameterOption{"parameter", "NAME=VALUE",
                                              "Change a threshold of the analysis, as in full_load=90%. Repeatable"};

/// From a config file's [analysis] table, and then from --parameter. Throws a UsageError.
[[nodiscard]] analysis::Parameters parameters_from(const cli::Arguments& arguments);

struct ParameterValue {
  std::string_view name;
  std::string text;  ///< As it would be typed.
  double value;      ///< A share from 0 to 1, a count, a rate a second, or nanoseconds.
  bool changed;
};
[[nodiscard]] std::vector<ParameterValue> values_of(const analysis::Parameters& parameters);

}  // namespace rdmascope::explain

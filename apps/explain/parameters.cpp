#include "apps/explain/parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::explain {
namespace {

using analysis::Parameters;

constexpr double kLargestNumber = 1e12;
constexpr Nanos kLongestTime = 3600 * kSecond;

struct Parameter {
  std::string_view name;
  std::string_view unit;  ///< "%", "/s" or nothing.
  double Parameters::*number = nullptr;
  Nanos Parameters::*time = nullptr;
};

constexpr auto kParameters = std::to_array<Parameter>({
    {"cnp_rate", "/s", &Parameters::cnp_rate},
    {"mark_rate", "/s", &Parameters::mark_rate},
    {"pause_share", "%", &Parameters::pause_share},
    {"credit_wait_share", "%", &Parameters::credit_wait_share},
    {"error_rate", "/s", &Parameters::error_rate},
    {"min_events", "", &Parameters::min_events},
    {"min_errors", "", &Parameters::min_errors},
    {"merge_gap", "", nullptr, &Parameters::merge_gap},
    {"sawtooth_gap", "", nullptr, &Parameters::sawtooth_gap},
    {"full_load", "%", &Parameters::full_load},
    {"fine_period", "", nullptr, &Parameters::fine_period},
    {"incast_senders", "", &Parameters::incast_senders},
    {"outlier_factor", "", &Parameters::outlier_factor},
    {"light_marks", "%", &Parameters::light_marks},
    {"warning_share", "%", &Parameters::warning_share},
    {"critical_share", "%", &Parameters::critical_share},
    {"straggler_lag", "%", &Parameters::straggler_lag},
    {"straggler_cost", "%", &Parameters::straggler_cost},
    {"max_bursts", "", &Parameters::max_bursts},
    {"bit_error_rate", "", &Parameters::bit_error_rate},
});

std::string text_of(const Parameter& parameter, const Parameters& parameters) {
  if (parameter.time == nullptr) {
    return fmt::format("{:g}{}", parameters.*parameter.number * (parameter.unit == "%" ? 100 : 1), parameter.unit);
  }
  std::string text = format_duration(parameters.*parameter.time);
  std::erase(text, ' ');
  return text;
}

void set(Parameters& parameters, const Parameter& parameter, std::string_view text) {
  const auto refuse = [&](std::string_view range) {
    throw UsageError(fmt::format("'{}' is no value for {}; give {}, such as {}", printable(text), parameter.name, range,
                                 text_of(parameter, {})));
  };
  if (parameter.time != nullptr) {
    parameters.*parameter.time = parse_duration(text);
    if (parameters.*parameter.time <= 0 || parameters.*parameter.time > kLongestTime)
      refuse("a time of at most an hour");
    return;
  }
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view unit = trim(text.substr(static_cast<std::size_t>(end - text.data())));
  const bool share = parameter.unit == "%";
  // A bare 1 could be a share or a percentage.
  const bool fits = error == std::errc{} && (unit == parameter.unit || (unit.empty() && !share));
  const bool in_range = number >= 1 / kLargestNumber && number <= (share ? 100 : kLargestNumber);
  if (!fits || !in_range) {
    refuse(share ? "a percentage above 0 and up to 100" : "a number above 0");
  }
  parameters.*parameter.number = share ? number / 100 : number;
}

void assign(Parameters& parameters, std::string_view assignment) {
  const std::size_t sign = assignment.find('=');
  std::string name(trim(assignment.substr(0, sign)));
  std::ranges::replace(name, '-', '_');
  const auto* parameter = std::ranges::find(kParameters, name, &Parameter::name);
  if (parameter == kParameters.end()) {
    std::vector<std::string> names;
    for (const Parameter& known : kParameters) names.emplace_back(known.name);
    throw UsageError("the analysis has no parameter '" + printable(name) + "'; it has " + join(names));
  }
  set(parameters, *parameter, sign == std::string_view::npos ? "" : trim(assignment.substr(sign + 1)));
}

}  // namespace

Parameters parameters_from(const cli::Arguments& arguments) {
  Parameters parameters;
  for (const std::string_view source : {std::string_view("analysis"), kParameterOption.name}) {
    for (const cli::Arguments::Value& value : arguments.values(source)) {
      try {
        assign(parameters, value.text);
      } catch (const UsageError& error) {
        throw UsageError(value.origin() + ": " + error.what());
      }
    }
  }
  return parameters;
}

std::vector<ParameterValue> values_of(const Parameters& parameters) {
  std::vector<ParameterValue> values;
  for (const Parameter& one : kParameters) {
    const std::string text = text_of(one, parameters);
    values.push_back({one.name, text,
                      one.time != nullptr ? static_cast<double>(parameters.*one.time) : parameters.*one.number,
                      text != text_of(one, {})});
  }
  return values;
}

}  // namespace rdmascope::explain

#pragma once

#include <fmt/core.h>

#include <cmath>
#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/text.h"

namespace rdmascope::explain::json {

/// A JSON value as text. Reports can be large, and a tree of them would take ten times the memory.
struct Json {
  std::string text;

  Json() : text("null") {}
  Json(bool value) : text(value ? "true" : "false") {}
  Json(std::string_view value) : text(json_string(value)) {}
  Json(const std::string& value) : text(json_string(value)) {}
  Json(std::integral auto value) : text(std::to_string(value)) {}
  Json(double value)
      : text(!std::isfinite(value) ? "null"
                                   : fmt::format(fmt::runtime(std::abs(value) >= 1e6 ? "{:.0f}" : "{:.9g}"), value)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
};

/// Keys are ours, and need no escaping.
using Members = std::vector<std::pair<std::string_view, Json>>;

[[nodiscard]] inline Json verbatim(std::string text) {
  Json json;
  json.text = std::move(text);
  return json;
}

[[nodiscard]] inline Json object(const Members& members, std::string_view separator = ",") {
  std::string text = "{";
  for (const auto& [key, value] : members) {
    text.append(text.size() > 1 ? separator : "").append("\"").append(key).append("\":").append(value.text);
  }
  return verbatim(std::move(text += '}'));
}

template <class Items, class Convert = std::identity>
[[nodiscard]] Json array(const Items& items, Convert convert = {}, std::string_view separator = ",") {
  std::string text = "[";
  for (const auto& item : items) text.append(text.size() > 1 ? separator : "").append(Json(convert(item)).text);
  return verbatim(std::move(text += ']'));
}

}  // namespace rdmascope::explain::json

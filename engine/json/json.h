#pragma once

// The library is slow to compile: include this only where JSON is made.
#define JSON_NO_IO
#define JSON_USE_IMPLICIT_CONVERSIONS 0

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(ordered_json& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
};

namespace rdmascope::json {

using Json = nlohmann::ordered_json;

/// Null for 0 and for "", which stand for unknown.
template <class T>
[[nodiscard]] Json known(const T& value) {
  return value == T{} ? Json() : Json(value);
}

template <class Items, class Convert = std::identity>
[[nodiscard]] Json array(const Items& items, Convert convert = {}) {
  Json all = Json::array();
  for (const auto& item : items) all.push_back(Json(convert(item)));
  return all;
}

/// `object`, followed by the members of `more`, which may be null.
[[nodiscard]] Json joined(Json object, Json more);

[[nodiscard]] double rounded_to(int digits, double value);

/// One line of ASCII, so that no name holds a control that terminals obey. What is not UTF-8 becomes U+FFFD. A double
/// has nine digits, and is written as an integer if it is whole or a million or more.
[[nodiscard]] std::string dump(Json value);

/// An array with a line for each item. It holds one item's tree at a time, as trees take ten times the memory of text.
template <class Items, class Convert = std::identity>
[[nodiscard]] std::string dump_lines(const Items& items, Convert convert = {}) {
  std::string text = "[";
  for (const auto& item : items) text.append(text.size() > 1 ? ",\n  " : "").append(dump(convert(item)));
  return std::move(text += ']');
}

/// What a command prints: an object with a line for each member, and for each object in their arrays.
class Document {
 public:
  Document& add(const Json& members);
  /// For a list that may be too long to hold as a tree.
  Document& add(const std::string& key, const auto& items, auto convert) {
    return add_dumped(key, dump_lines(items, convert));
  }
  [[nodiscard]] std::string finish() { return std::move(text_ += "}\n"); }

 private:
  Document& add_dumped(const std::string& key, const std::string& value);

  std::string text_ = "{";
};

}  // namespace rdmascope::json

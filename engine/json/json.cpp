#include "engine/json/json.h"

#include <array>
#include <charconv>
#include <cmath>

namespace rdmascope::json {
namespace {

/// Counts and rates are doubles inside, and readers of the JSON expect 5 and not 5.0.
void round_doubles(Json& value) {
  if (value.is_structured()) {
    for (Json& item : value) round_doubles(item);
  } else if (value.is_number_float()) {
    const auto exact = value.get<double>();
    const double number = std::abs(exact) >= 1e6 ? std::nearbyint(exact) : rounded_to(9, exact);
    if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p64) {
      value = number;
    } else {
      value = number < 0 ? Json(static_cast<std::int64_t>(number)) : Json(static_cast<std::uint64_t>(number));
    }
  }
}

}  // namespace

Json joined(Json object, Json more) {
  if (more.is_null()) return object;
  auto& members = object.get_ref<Json::object_t&>();
  members.reserve(members.size() + more.size());  // Growing copies every member.
  for (auto& [key, value] : more.get_ref<Json::object_t&>()) members[key] = std::move(value);
  return object;
}

double rounded_to(int digits, double value) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::general, digits).ptr;
  std::from_chars(text.data(), end, value);
  return value;
}

std::string dump(Json value) {
  round_doubles(value);
  return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Document& Document::add(const Json& members) {
  for (const auto& [key, value] : members.get_ref<const Json::object_t&>()) {
    add_dumped(key, value.is_array() && !value.empty() && value[0].is_object() ? dump_lines(value) : dump(value));
  }
  return *this;
}

Document& Document::add_dumped(const std::string& key, const std::string& value) {
  text_.append(text_.size() > 1 ? ",\n " : "").append(dump(key)).append(":").append(value);
  return *this;
}

}  // namespace rdmascope::json

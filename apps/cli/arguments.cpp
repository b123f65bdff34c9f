#include "apps/cli/arguments.h"

#include <algorithm>

#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::cli {

std::vector<std::string> Arguments::all(std::string_view name) const {
  std::vector<std::string> texts;
  if (const auto found = values_.find(name); found != values_.end()) {
    for (const Value& value : found->second) texts.push_back(value.text);
  }
  return texts;
}

bool Arguments::has_flag(std::string_view name) const {
  const auto found = values_.find(name);
  return found != values_.end() && found->second.front().line.empty();
}

std::vector<std::string> Arguments::list(std::string_view name, const std::vector<std::string>& known) const {
  std::vector<std::string> items;
  const auto found = values_.find(name);
  if (found == values_.end()) return items;
  for (const Value& value : found->second) {
    const std::vector<std::string> pieces = split(value.text, ',');
    // An empty list means everything, which is not what an unset shell variable should select.
    if (pieces.empty()) throw UsageError(value.origin() + ": the list is empty; name something, or leave it out");
    for (const std::string& piece : pieces) {
      if (!known.empty() && std::ranges::find(known, piece) == known.end()) {
        throw UsageError(value.origin() + ": '" + piece + "' is not one of " + join(known));
      }
      items.push_back(piece);
    }
  }
  return items;
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  return parse(name, [](const std::string& text) {
    if (text.empty()) throw UsageError("the value is empty; give one, or leave it out");
    return text;
  });
}

std::optional<std::string> Arguments::choice(std::string_view name, const std::vector<std::string>& known) const {
  return parse(name, [&](const std::string& text) {
    if (std::ranges::find(known, text) == known.end()) throw UsageError("'" + text + "' is not one of " + join(known));
    return text;
  });
}

std::optional<std::uint64_t> Arguments::number(std::string_view name, std::uint64_t least) const {
  return parse(name, [&](const std::string& text) {
    const auto value = parse_unsigned(trim(text));
    if (!value || *value < least) {
      throw UsageError("'" + text + "' is not a whole number of at least " + std::to_string(least));
    }
    return *value;
  });
}

std::optional<Nanos> Arguments::duration(std::string_view name, Nanos least) const {
  return parse(name, [&](const std::string& text) {
    const Nanos value = parse_duration(text);
    if (value < least) throw UsageError("'" + text + "' is too short; give at least " + format_duration(least));
    return value;
  });
}

std::string Arguments::line_of(const UsageError& error) const {
  std::vector<Value> found = values(error.option());
  for (const DeviceSection& section : device_sections) {
    std::ranges::move(section.arguments.values(error.option()), std::back_inserter(found));
  }
  if (error.value().empty()) return found.empty() ? "" : found.front().line;
  std::erase_if(found, [&](const Value& value) {
    return trim(value.text) != trim(error.value()) && std::ranges::count(split(value.text, ','), error.value()) == 0;
  });
  // The same text in two places may be right in one of them.
  const auto elsewhere = [&](const Value& value) { return value.line != found.front().line; };
  return found.empty() || std::ranges::any_of(found, elsewhere) ? "" : found.front().line;
}

}  // namespace rdmascope::cli

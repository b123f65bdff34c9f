#include "apps/cli/arguments.h"

#include <algorithm>

#include "engine/base/quantity.h"
#include "engine/base/text.h"

namespace rdmascope::cli {
namespace {

/// Whether `message` quotes `text`, or one item of it.
bool quotes(std::string_view message, const std::string& text) {
  const auto quoted = [&](const std::string& item) { return message.find("'" + item + "'") != std::string_view::npos; };
  return quoted(text) || std::ranges::any_of(split(text, ','), quoted);
}

}  // namespace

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

std::string Arguments::line_behind(std::string_view message) const {
  std::vector<const Value*> quoted;
  const Value* flagged = nullptr;
  const std::string_view first_word = message.substr(0, message.find_first_of(": "));
  const auto search = [&](const Arguments& among) {
    for (const auto& [name, values] : among.values_) {
      if (first_word == "--" + name) {
        flagged = &values.front();
      } else if (first_word.starts_with("--")) {
        continue;
      }
      for (const Value& value : values) {
        if (quotes(message, value.text)) quoted.push_back(&value);
      }
    }
  };
  search(*this);
  for (const DeviceSection& section : device_sections) search(section.arguments);
  if (quoted.empty()) return flagged != nullptr ? flagged->line : "";
  // The same text in two places may be right in one of them.
  const bool alone = std::ranges::all_of(quoted, [&](const Value* value) { return value->line == quoted[0]->line; });
  return alone ? quoted[0]->line : "";
}

}  // namespace rdmascope::cli

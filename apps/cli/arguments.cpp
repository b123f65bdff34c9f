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

std::vector<std::string> Arguments::list(std::string_view name) const { return split(join(all(name), ","), ','); }

std::optional<std::string> Arguments::text(std::string_view name) const {
  return parse(name, [](const std::string& text) { return text; });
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

}  // namespace rdmascope::cli

#pragma once

#include <span>
#include <string>

#include "apps/compare/limit.h"

namespace rdmascope::compare {

/// A comparison, with what the user asked of it.
struct Result {
  const Comparison& comparison;
  std::span<const Limit> limits;
  std::string before_path;
  std::string after_path;
};

/// About a screen, for a fleet of any size.
[[nodiscard]] std::string to_text(const Result& result);
/// doc/formats.md lists its keys.
[[nodiscard]] std::string to_json(const Result& result);
/// One page that loads nothing else.
[[nodiscard]] std::string to_html(const Result& result);

}  // namespace rdmascope::compare

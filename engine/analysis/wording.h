#pragma once

#include <string>

#include "engine/analysis/diagnosis.h"

namespace rdmascope::analysis {

/// Writes an episode's headline, evidence and advice.
void put_into_words(Episode& episode, const Reasons& reasons, const PortView& port);

/// "1,204".
[[nodiscard]] std::string with_commas(double count);

/// "1 port", "1,204 episodes".
[[nodiscard]] std::string plural(std::uint64_t count, std::string_view noun);

/// "97.3 Gb/s".
[[nodiscard]] std::string format_bps(double bps);

/// "a", "a and b", "a, b and c".
[[nodiscard]] std::string listed(std::span<const std::string> items);

}  // namespace rdmascope::analysis

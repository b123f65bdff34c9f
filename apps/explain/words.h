#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/analysis/report.h"

/// Puts what the analysis found into words. Names of hosts and devices are the user's text: escape them for where they
/// are shown.
namespace rdmascope::explain {

/// "1,204".
[[nodiscard]] std::string with_commas(double count);
/// "1 port", "1,204 episodes".
[[nodiscard]] std::string plural(std::uint64_t count, std::string_view noun);
/// "97.3 Gb/s".
[[nodiscard]] std::string format_bps(double bps);
/// "12%", "0.35%".
[[nodiscard]] std::string percent(double share);
/// "2026-12-25 03:12:07.123456 UTC", in the local time zone.
[[nodiscard]] std::string format_time(Nanos unix_ns);
/// "a", "a and b", "a, b and c".
[[nodiscard]] std::string listed(std::span<const std::string> items, std::string_view last = "and");
/// Likewise, but "a, b, c and 5 more".
[[nodiscard]] std::string some_of(std::vector<std::string> items);
/// "incast or fabric_congestion".
[[nodiscard]] std::string either(std::span<const analysis::Cause> causes);

/// "node3 mlx5_0/1".
[[nodiscard]] std::string port_label(const rate::PortInfo& port);
/// What follows a signal's count: "CNPs sent".
[[nodiscard]] std::string_view words_of(rate::Signal signal);
/// "1,204 CNPs sent", "3.1 ms paused by the switch".
[[nodiscard]] std::string amount_in_words(rate::Signal signal, double amount);

}  // namespace rdmascope::explain

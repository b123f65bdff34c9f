#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "apps/top/board.h"

/// The table of ports and the lines of episodes, as text. The screen and plain lines share them.
namespace rdmascope::top {

inline constexpr std::string_view kAbsent = "-";   ///< The port has no such counter.
inline constexpr std::string_view kUnknown = "?";  ///< It has, but there is no rate to believe.

struct Figure {
  std::string text;   ///< Four characters at most.
  double order = -1;  ///< Negative if there is no number.
};

struct Column {
  std::string_view name;  ///< For --sort, and over plain lines.
  std::string_view group;
  std::string_view heading;
  bool trouble;  ///< Anything above zero deserves a look.
  Figure (*figure)(const PortRow&);
};

[[nodiscard]] std::span<const Column> columns();

/// By `column`, the largest first, or by name if it is null.
[[nodiscard]] std::vector<const PortRow*> sorted_ports(const Board& board, const Column* column, bool reversed);

/// In four characters: "0", "0.5", "999", "1.2k", "123k".
[[nodiscard]] std::string short_count(double count);
/// "12%", "0.4%", "<.1%".
[[nodiscard]] std::string short_percent(double share);
/// "<1ms", "12ms", "0.3s", "45s", "12m".
[[nodiscard]] std::string short_age(Nanos age);
/// "03:12:07", or "03:12:07.123", in the local time zone.
[[nodiscard]] std::string time_of_day(Nanos unix_ns, bool milliseconds);

/// "every 2 ms", or "every 2 ms (firmware budget)" with the reason why it is no shorter.
[[nodiscard]] std::string period_of(const PortRow& port);

/// "5.2 ms", or "<1 ms" for one that is shorter than a sample, or ">2 s" for one with an edge unseen.
[[nodiscard]] std::string length_of(const analysis::Episode& episode);
/// "tx 95 -> 12 Gb/s, 41 CNPs handled", with `arrow` between the rates before and during.
[[nodiscard]] std::string summary_of(const analysis::Episode& episode, std::string_view arrow);

}  // namespace rdmascope::top

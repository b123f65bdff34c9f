#include "apps/cli/times.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <ctime>
#include <limits>

#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/capture/csv/times.h"
#include "engine/capture/records.h"

namespace rdmascope::cli {
namespace {

using capture::csv::Real;

constexpr Nanos kDay = 86400 * kSecond;

UsageError not_a_time(const std::string& text) {
  return UsageError("'" + text +
                    "' is not a time; give a date with the year first ('2026-12-25 14:30:05'), a time of day (14:30), "
                    "Unix seconds, or a duration after the first sample (90s)");
}

Nanos known_start(std::optional<Nanos> first_ns) {
  if (!first_ns) throw UsageError("a pipe's first sample is not known beforehand; give a time_ns, or a file");
  return *first_ns;
}

/// The Unix time at which local clocks show what UTC clocks show at `wall_ns`.
Nanos from_local(Nanos wall_ns) {
  const std::time_t seconds = wall_ns / kSecond;
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  parts.tm_isdst = -1;
  return std::mktime(&parts) * kSecond + wall_ns % kSecond;
}

/// The hours, minutes and seconds may be left out. Without a zone it is local time, as the commands print it.
std::optional<Nanos> parse_local_date(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::toupper(letter); });
  ::tzset();
  for (const std::string zone : {::tzname[0], ::tzname[1]}) {
    if (text.ends_with(" " + zone)) text.resize(text.size() - zone.size() - 1);
  }
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) {
    text += " 00:00:00";
  } else if (colon + 3 <= text.size() && text[colon + 3] != ':') {
    text.insert(colon + 3, ":00");
  }
  const std::optional<capture::csv::Date> date = capture::csv::parse_date(text);
  if (!date || date->time_ns < 0 || date->time_ns >= capture::kLatestTime) return std::nullopt;
  const auto time_ns = static_cast<Nanos>(date->time_ns);
  return date->zoned ? time_ns : from_local(time_ns);
}

/// On the day of the first frame, or on the next if it would be over half a day earlier.
std::optional<Nanos> parse_time_of_day(const std::string& text, Nanos first_ns) {
  std::optional<Nanos> time;
  for (const std::time_t day : {first_ns / kSecond, (first_ns + kDay) / kSecond}) {
    std::tm parts{};
    std::array<char, 16> date{};
    std::strftime(date.data(), date.size(), "%F ", ::localtime_r(&day, &parts));
    time = parse_local_date(date.data() + text);
    if (!time || *time >= first_ns - kDay / 2) break;
  }
  return time;
}

std::optional<Nanos> parse_unix_time(const std::string& text, std::optional<Nanos> first_ns) {
  char* end = nullptr;
  const Real number = std::strtold(text.c_str(), &end);
  if (*end != '\0') return std::nullopt;
  // Some files count from 0, or from the host's boot. Their times are only ever given in nanoseconds.
  const bool dated = !first_ns || capture::csv::unit_by_size(static_cast<Real>(*first_ns)) == 1;
  const Nanos unit = dated ? capture::csv::unit_by_size(number) : 0;
  if (unit != 0) return static_cast<Nanos>(number * static_cast<Real>(unit));
  const std::optional<std::uint64_t> time_ns = parse_unsigned(text);
  return time_ns && *time_ns < capture::kLatestTime ? std::optional(static_cast<Nanos>(*time_ns)) : std::nullopt;
}

Nanos parse_time(const std::string& typed, std::optional<Nanos> first_ns) {
  const std::string text(trim(typed));
  const std::size_t mark = text.find_first_not_of("0123456789.");
  std::optional<Nanos> time;
  if (mark == std::string::npos) {
    time = text.empty() ? std::nullopt : parse_unix_time(text, first_ns);
  } else if (text[mark] == ':') {
    time = parse_time_of_day(text, known_start(first_ns));
  } else if (text[mark] == '-' || text[mark] == '/') {
    time = parse_local_date(text);
  } else if (mark > 0 && text.find(':') == std::string::npos) {
    const Nanos offset = parse_duration(text);
    time = known_start(first_ns) + offset;
  }
  if (!time) throw not_a_time(text);
  return *time;
}

}  // namespace

std::pair<Nanos, Nanos> window_from(const Arguments& arguments, std::optional<Nanos> first_ns) {
  const auto parser = [&](const std::string& text) { return parse_time(text, first_ns); };
  const Nanos from_ns = arguments.parse("from", parser).value_or(0);
  const Nanos to_ns = arguments.parse("to", parser).value_or(std::numeric_limits<Nanos>::max());
  if (to_ns < from_ns) throw UsageError("--to is before --from");
  return {from_ns, to_ns};
}

}  // namespace rdmascope::cli

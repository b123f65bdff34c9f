#include "engine/base/quantity.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <optional>
#include <span>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope {
namespace {

struct Suffix {
  std::string_view text;
  double factor;
};

constexpr double kKi = 1024;
constexpr double kLargest = 4e18;  // Leaves room to add a time to a duration.

/// A non-negative number followed by one of `suffixes`.
std::optional<double> parse_scaled(std::string_view text, std::span<const Suffix> suffixes) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;
  const std::string suffix = lower_case(trim(text.substr(static_cast<std::size_t>(end - text.data()))));
  for (const Suffix& known : suffixes) {
    if (known.text == suffix && number * known.factor <= kLargest) return std::round(number * known.factor);
  }
  return std::nullopt;
}

/// `suffixes` ascend. The largest that leaves at least 1 is used.
std::string format_scaled(double value, std::span<const Suffix> suffixes, std::string_view unit) {
  const Suffix* chosen = &suffixes.front();
  for (const Suffix& suffix : suffixes) {
    if (std::abs(value) >= suffix.factor * 0.9995) chosen = &suffix;
  }
  // Counts over round periods often lie halfway between two figures. Those go up, even if a float has held them.
  const double scaled = value / chosen->factor * (1 + 1e-7);
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), std::abs(scaled) >= 100 ? "%.0f" : "%.3g", scaled);
  return std::string(trim(std::string(digits.data()).append(" ").append(chosen->text).append(unit)));
}

[[noreturn]] void refuse(std::string_view text, std::string_view accepted) {
  throw UsageError("'" + std::string(text) + "' is not " + std::string(accepted));
}

}  // namespace

Nanos parse_duration(std::string_view text) {
  static constexpr Suffix kUnits[] = {{"ns", 1},  {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ms", 1e6},
                                      {"s", 1e9}, {"m", 60e9}, {"min", 60e9},    {"h", 3600e9},    {"d", 86400e9}};
  const auto value = parse_scaled(text, kUnits);
  if (!value) refuse(text, "a duration; give a number and one of ns, us, ms, s, min, h or d, such as 10us");
  return static_cast<Nanos>(*value);
}

std::uint64_t parse_size(std::string_view text) {
  static constexpr Suffix kUnits[] = {{"", 1},       {"b", 1},        {"k", kKi},      {"kib", kKi},  {"kb", 1e3},
                                      {"m", 0x1p20}, {"mib", 0x1p20}, {"mb", 1e6},     {"g", 0x1p30}, {"gib", 0x1p30},
                                      {"gb", 1e9},   {"t", 0x1p40},   {"tib", 0x1p40}, {"tb", 1e12}};
  const auto value = parse_scaled(text, kUnits);
  if (!value) refuse(text, "a size; give bytes, or a number and one of K, M, G or T, such as 512M");
  return static_cast<std::uint64_t>(*value);
}

std::uint64_t parse_bit_rate(std::string_view text) {
  static constexpr Suffix kUnits[] = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {"t", 1e12}};
  if (trim(text).ends_with("B/s") || trim(text).ends_with("Bps")) {
    refuse(text, "in bits a second, since B stands for bytes; write 100 gigabits as 100G or 100Gb/s");
  }
  std::string number = lower_case(trim(text));
  for (const std::string_view unit : {"bit/s", "b/sec", "b/s", "bps", "bit", "be", "b"}) {
    if (!number.ends_with(unit)) continue;
    number.resize(number.size() - unit.size());
    break;
  }
  const auto value = parse_scaled(number, kUnits);
  if (!value || *value < 1e6) refuse(text, "a line rate; give bits a second with M, G or T, such as 100G");
  return static_cast<std::uint64_t>(*value);
}

double parse_percentage(std::string_view text) {
  constexpr double kMillionths = 1e6;
  static constexpr Suffix kUnits[] = {{"%", kMillionths / 100}};
  const auto value = parse_scaled(text, kUnits);
  if (!value) refuse(text, "a percentage; give a number and %, such as 25%");
  return *value / kMillionths;
}

std::string format_duration(Nanos length) {
  static constexpr Suffix kUnits[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}};
  return format_scaled(static_cast<double>(length), kUnits, "");
}

std::string format_size(std::uint64_t bytes) {
  static constexpr Suffix kUnits[] = {{"", 1}, {"Ki", kKi}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
  return format_scaled(static_cast<double>(bytes), kUnits, "B");
}

std::string format_si(double value, std::string_view unit) {
  static constexpr Suffix kUnits[] = {{"", 1},     {"k", 1e3},  {"M", 1e6}, {"G", 1e9},
                                      {"T", 1e12}, {"P", 1e15}, {"E", 1e18}};
  return format_scaled(value, kUnits, unit);
}

}  // namespace rdmascope

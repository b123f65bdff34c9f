#include "engine/capture/csv/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kLongestNumber = 128;
constexpr auto kNulls =
    std::to_array<std::string_view>({"", "-", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "undefined", "\\n"});
/// What else people put between thousands. Each is read as a space.
constexpr auto kGroupMarks = std::to_array<std::string_view>({"'", "_", "\u00a0", "\u202f", "\u2019"});
constexpr const char* kUngroup = ". Save the file without thousands separators";

[[noreturn]] void not_a_number() { throw Error("is not a number"); }

/// Whether `whole` is digits in groups of three, such as 12,345,678.
bool is_grouped(std::string_view whole) {
  const std::size_t first = whole.find_first_of("., ");
  if (first == 0 || first > 3 || whole.front() == '0' || (whole.size() - first) % 4 != 0) return false;
  for (std::size_t i = first; i < whole.size(); ++i) {
    if ((i - first) % 4 == 0 ? whole[i] != whole[first] : whole[i] < '0') return false;
  }
  return true;
}

}  // namespace

/// Takes out the marks between thousands, and makes the decimal mark a point.
void Numbers::make_plain(std::string& digits, Notation notation, bool scientific) {
  if (const std::size_t last = digits.find_last_of(".,"); last != kNone) {
    const char mark = digits[last];
    char decimal = scientific || !is_grouped(digits) ? mark : mark == '.' ? ',' : '.';
    if (decimal != mark && digits.find(mark) == last) {  // 1.234 or 1,234
      const bool english =
          notation == Notation::count ? mark == ',' && separator_ == ',' : mark == '.' && separator_ != ';';
      if (decimal_mark_ == 0 && !english)
        throw Error(std::string("is ambiguous: '") + mark + "' may separate thousands or decimals" + kUngroup);
      decimal = decimal_mark_ != 0 ? decimal_mark_ : '.';
    }
    if (decimal_mark_ != 0 && decimal != decimal_mark_) {
      throw Error(std::string("does not have '") + decimal_mark_ + "' as its decimal mark, as earlier numbers do" +
                  kUngroup);
    }
    decimal_mark_ = decimal;
  }
  const std::size_t point = digits.find(decimal_mark_);
  std::string whole = digits.substr(0, point);
  if (whole.find_first_of("., ") != kNone && !is_grouped(whole)) not_a_number();
  std::erase_if(whole, [](char c) { return c < '0'; });
  digits = point == kNone ? whole : whole + '.' + digits.substr(point + 1);
}

std::optional<Real> Numbers::real(std::string_view cell, Notation notation) {
  if (const auto plain = parse_unsigned(cell)) return *plain;
  if (cell.size() > kLongestNumber) not_a_number();
  std::string text = lower_case(trim(cell));
  if (std::ranges::count(kNulls, text) != 0) return std::nullopt;
  if (const auto hex = text.starts_with("0x") ? parse_unsigned(text.substr(2), 16) : std::nullopt) return *hex;
  // Spreadsheets keep a long number whole by leading it with an apostrophe, or by writing ="123".
  if (text.starts_with("=\"") && text.ends_with('"')) text = text.substr(2, text.size() - 3);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+') || text.starts_with('\'')) text.erase(0, 1);
  for (const std::string_view mark : kGroupMarks) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != kNone;) text.replace(at, mark.size(), " ");
  }
  std::string digits = text.substr(0, text.find('e'));
  const std::string exponent = text.substr(digits.size());
  if (digits.find_first_not_of("0123456789., ") != kNone) not_a_number();
  make_plain(digits, notation, !exponent.empty());
  text = digits + exponent;

  Real value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) not_a_number();
  if (negative && value != 0) throw Error("is negative, and totals and times never are");
  const std::size_t decimals = digits.size() - std::min(digits.find('.'), digits.size() - 1) - 1;
  if (value != 0 && notation != Notation::shortest && !exponent.empty() &&
      parse_unsigned(exponent.substr(exponent[1] == '+' ? 2 : 1)) > decimals) {
    throw Error(
        "has lost its last digits to scientific notation, as when a spreadsheet saves a long number. Use the original "
        "file, or write whole numbers");
  }
  return value;
}

std::optional<std::uint64_t> Numbers::whole(std::string_view cell, Notation notation, std::uint32_t factor) {
  if (cell.empty()) return std::nullopt;
  if (const auto plain = parse_unsigned(cell); plain && factor == 1) return plain;
  const std::optional<Real> value = real(cell, notation);
  if (!value) return std::nullopt;
  const Real nearest = std::round(*value * factor);
  if (nearest > static_cast<Real>(std::numeric_limits<std::uint64_t>::max())) throw Error("does not fit in 64 bits");
  rounded_ = rounded_ || (factor == 1 && nearest != *value);
  return static_cast<std::uint64_t>(nearest);
}

}  // namespace rdmascope::capture::csv

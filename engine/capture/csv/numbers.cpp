#include "engine/capture/csv/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::capture::csv {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kLongestNumber = 128;
constexpr int kLargestExponent = 400;
constexpr auto kNulls =
    std::to_array<std::string_view>({"", "-", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "\\n"});
/// What else people put between thousands. Each is read as a space.
constexpr auto kGroupMarks = std::to_array<std::string_view>({"'", "_", "\xc2\xa0", "\xa0", "\u202f", "\u2019"});

[[noreturn]] void not_a_number() { throw Error("is not a number"); }

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

/// Whether `whole` is digits in groups of three, such as 12,345,678.
bool is_grouped(std::string_view whole) {
  const std::size_t first = whole.find_first_of("., ");
  if (first == 0 || first > 3 || whole.front() == '0' || (whole.size() - first) % 4 != 0) return false;
  for (std::size_t i = first; i < whole.size(); ++i) {
    if ((i - first) % 4 == 0 ? whole[i] != whole[first] : whole[i] < '0') return false;
  }
  return true;
}

/// Takes the exponent off the end of `text`.
int take_exponent(std::string& text) {
  const std::size_t at = text.find('e');
  if (at == kNone) return 0;
  const bool negative = text[at + 1] == '-';
  const auto size = parse_unsigned(text.substr(at + (negative || text[at + 1] == '+' ? 2 : 1)));
  if (!size || *size > kLargestExponent) not_a_number();
  text.resize(at);
  return static_cast<int>(*size) * (negative ? -1 : 1);
}

}  // namespace

std::optional<std::uint64_t> Numbers::read(std::string_view cell, int decimals) {
  if (cell.empty()) return std::nullopt;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value);
  if (error == std::errc{} && end == cell.end() && decimals == 0) return value;
  return read_unusual(cell, decimals);
}

std::size_t Numbers::find_decimal_mark(std::string_view digits, bool fraction_expected) {
  const std::size_t last = digits.find_last_of(".,");
  if (last == kNone) return kNone;
  const char mark = digits[last];
  char decimal = is_grouped(digits) ? other_mark(mark) : mark;
  if (decimal != mark && digits.find(mark) == last) {  // 1.234 or 1,234
    if (decimal_mark_ != 0) {
      decimal = decimal_mark_;
    } else if (fraction_expected ? mark == '.' && separator_ != ';' : mark == ',' && separator_ == ',') {
      decimal = '.';
    } else {
      throw Error(std::string("is ambiguous: '") + mark +
                  "' may separate thousands or decimals. Save the file without thousands separators");
    }
  }
  if (decimal_mark_ != 0 && decimal != decimal_mark_) {
    throw Error(std::string("does not have '") + decimal_mark_ +
                "' as its decimal mark, as earlier numbers do. Save the file without thousands separators");
  }
  decimal_mark_ = decimal;
  return decimal == mark ? last : kNone;
}

std::optional<std::uint64_t> Numbers::read_unusual(std::string_view cell, int decimals) {
  if (cell.size() > kLongestNumber) not_a_number();
  std::string text = lower_case(trim(cell));
  if (std::ranges::count(kNulls, text) != 0) return std::nullopt;
  if (text.starts_with("0x") && decimals == 0) {
    if (const auto value = parse_unsigned(text.substr(2), 16)) return value;
  }
  // Spreadsheets keep a long number whole by leading it with an apostrophe, or by writing ="123".
  if (text.starts_with("=\"") && text.ends_with('"')) text = text.substr(2, text.size() - 3);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+') || text.starts_with('\'')) text.erase(0, 1);
  for (const std::string_view mark : kGroupMarks) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != kNone;) text.replace(at, mark.size(), " ");
  }
  const int exponent = take_exponent(text);
  if (text.find_first_not_of("0123456789., ") != kNone || text.find_first_of("0123456789") == kNone) not_a_number();

  const std::size_t mark = find_decimal_mark(text, decimals != 0);
  std::string digits = text.substr(0, mark);
  const std::string fraction = mark == kNone ? "" : text.substr(mark + 1);
  if (fraction.find(' ') != kNone || (digits.find_first_of("., ") != kNone && !is_grouped(digits)) ||
      (mark != kNone && text.find(text[mark]) != mark)) {
    not_a_number();
  }
  std::erase_if(digits, [](char c) { return c < '0'; });
  digits += fraction;
  if (digits.find_first_not_of('0') == kNone) return 0;
  if (negative) throw Error("is negative, and totals and times never are");

  const int last_place = exponent - static_cast<int>(fraction.size());
  if (last_place > 0) {
    throw Error(
        "has lost its last digits to scientific notation, as when a spreadsheet saves a long number. "
        "Use the original file, or write whole numbers");
  }
  const int shift = last_place + decimals;
  std::string dropped;
  if (shift >= 0) {
    digits.append(static_cast<std::size_t>(shift), '0');
  } else {
    const auto count = static_cast<std::size_t>(-shift);
    digits.insert(0, count, '0');
    dropped = digits.substr(digits.size() - count);
    digits.resize(digits.size() - count);
  }
  const bool round_up = dropped >= "5";
  const auto value = parse_unsigned(digits);
  if (!value || (round_up && *value + 1 == 0)) throw Error("does not fit in 64 bits");
  rounded_ = rounded_ || (decimals == 0 && dropped.find_first_not_of('0') != kNone);
  return *value + (round_up ? 1 : 0);
}

}  // namespace rdmascope::capture::csv

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace rdmascope::capture::csv {

/// Holds every 64-bit total, and every Unix time to the nanosecond.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

enum class Notation : std::uint8_t {
  count,
  fraction,  ///< Seconds: 1.234 is not a thousand and more.
  shortest,  ///< As Prometheus writes: 1.2e+12 has lost no digits.
};

/// Reads one file's numbers. It learns from those that leave no doubt whether the file writes 1,234.5 or 1.234,5, and
/// refuses what could be read either way or has lost digits. Its Errors finish the sentence "the cell ...".
class Numbers {
 public:
  explicit Numbers(char separator) : separator_(separator) {}

  /// Nothing for an empty cell, NA and the like.
  [[nodiscard]] std::optional<Real> real(std::string_view cell, Notation notation);
  /// The same times `factor`, to the nearest whole number.
  [[nodiscard]] std::optional<std::uint64_t> whole(std::string_view cell, Notation notation = Notation::count,
                                                   std::uint32_t factor = 1);

  /// Whether a count has had a fraction rounded off.
  [[nodiscard]] bool rounded() const noexcept { return rounded_; }

 private:
  void make_plain(std::string& digits, Notation notation, bool scientific);

  char separator_;
  char decimal_mark_ = 0;  ///< 0 until it is known.
  bool rounded_ = false;
};

}  // namespace rdmascope::capture::csv

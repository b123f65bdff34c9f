#include "engine/capture/csv/times.h"

#include <algorithm>
#include <ctime>
#include <string>

#include "engine/capture/records.h"

namespace rdmascope::capture::csv {

std::optional<Date> parse_date(std::string_view text) {
  constexpr std::size_t kYearDigits = 4;
  if (text.size() <= kYearDigits || (text[kYearDigits] != '-' && text[kYearDigits] != '/')) return std::nullopt;
  std::string iso(text.ends_with("UTC") ? std::string(text.substr(0, text.size() - 3)) + 'Z' : text);
  std::ranges::replace(iso, '/', '-');
  std::ranges::replace(iso, 'T', ' ');
  std::tm parts{};
  const char* rest = ::strptime(iso.c_str(), "%Y-%m-%d %H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  Nanos fraction = 0;
  if (*rest == '.' || *rest == ',') {
    Nanos place = kSecond;
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) {
      place /= 10;
      fraction += (*rest - '0') * place;
    }
  }
  const bool zoned = *rest != '\0';
  if (zoned) rest = ::strptime(rest, " %z", &parts);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const long offset = parts.tm_gmtoff;  // timegm() clears it.
  return Date{static_cast<Real>(::timegm(&parts) - offset) * kSecond + fraction, zoned};
}

Nanos unit_by_size(Real time) {
  for (const Nanos unit : {kSecond, kMillisecond, kMicrosecond, Nanos{1}}) {
    if (time * unit >= Real{kSecond} * kSecond && time * unit < kLatestTime) return unit;
  }
  return 0;
}

}  // namespace rdmascope::capture::csv

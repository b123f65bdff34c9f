#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/base/nanos.h"

/// Quantities as people type and read them. The parsers throw a UsageError that lists what is accepted.
namespace rdmascope {

/// "10us", "1.5ms", "2s", "5min". The unit is required.
[[nodiscard]] Nanos parse_duration(std::string_view text);
/// "64K", "100M", "2GiB" in powers of 1024; "100MB" in powers of 1000; a bare number is bytes.
[[nodiscard]] std::uint64_t parse_size(std::string_view text);
/// "100G", "2.5Gb/s", "400Gbps" as bits a second.
[[nodiscard]] std::uint64_t parse_bit_rate(std::string_view text);
/// "25%" as 0.25. The sign is required, since a bare 0.5 could mean either.
[[nodiscard]] double parse_percentage(std::string_view text);

/// Three significant digits: "41.2 us".
[[nodiscard]] std::string format_duration(Nanos length);
/// "1.5 MiB".
[[nodiscard]] std::string format_size(std::uint64_t bytes);
/// Three significant digits and an SI prefix: format_si(97.3e9, "b/s") is "97.3 Gb/s", format_si(5e4, "") is "50 k".
[[nodiscard]] std::string format_si(double value, std::string_view unit);

}  // namespace rdmascope

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/base/nanos.h"

namespace rdmascope {

// The numbers of these enums are stored in rings and captures: add to them, never renumber.

/// What a counter measures once it is scaled.
enum class Unit : std::uint8_t { unknown, events, bytes, packets, seconds, ticks, percent, flows };

enum class Behaviour : std::uint8_t { wraps, saturates, clears_on_read, gauge };

/// How old a counter's readings are, as its source declares it.
enum class Freshness : std::uint8_t {
  unknown,  ///< Firmware or a driver may return an old copy. Readers estimate its refresh period.
  fresh,    ///< Every read returns the present count.
  every,    ///< It is refreshed every `Counter::refresh_ns`.
};

/// A reading times `multiplier` over `divisor` is in the counter's unit: {4, 1} for PMA words, {1, 1000000} for us.
struct Scale {
  std::uint32_t multiplier = 1;
  std::uint32_t divisor = 1;

  [[nodiscard]] constexpr double factor() const noexcept { return static_cast<double>(multiplier) / divisor; }
  bool operator==(const Scale&) const = default;
};

/// The rank of a counter whose fellow summands are not in its stream: it has a role, but cannot stand for it.
inline constexpr std::uint8_t kPartialRank = 255;

struct Counter {
  std::string name;  ///< The kernel's own where it has one, whatever the source.
  std::string role;  ///< The vendor-neutral name; empty if it has none.
  /// Counters of one role and one rank add up (IPv4 and IPv6). Ranks stand in for one another, the lowest first.
  std::uint8_t rank = 0;
  Unit unit = Unit::unknown;
  Scale scale;
  std::uint8_t bits = 64;  ///< The width on the path that it is read by.
  Behaviour behaviour = Behaviour::wraps;
  std::int8_t priority = -1;  ///< The Ethernet priority that it counts, or -1.
  Nanos refresh_ns = 0;       ///< How old a reading may be; 0 unless the source declares a refresh period.
  bool fresh = false;         ///< The source declares that every read returns the present count.
  std::string help;

  [[nodiscard]] Freshness freshness() const noexcept {
    return refresh_ns > 0 ? Freshness::every : fresh ? Freshness::fresh : Freshness::unknown;
  }
  /// The largest reading.
  [[nodiscard]] std::uint64_t mask() const noexcept { return ~std::uint64_t{0} >> (64 - bits); }
  bool operator==(const Counter&) const = default;
};

[[nodiscard]] std::string_view to_string(Unit unit);
[[nodiscard]] std::string_view to_string(Behaviour behaviour);

/// In files of 0.1 and in CSV a bond's rate may be one member's, so a port may count this many times its line rate.
inline constexpr double kBondAllowance = 4;

/// The most that `counter` can grow in a second, in the hardware's unit, on a link of `rate_bps` (0 if unknown).
[[nodiscard]] double max_per_second(const Counter& counter, std::uint64_t rate_bps);

}  // namespace rdmascope

#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/serve/activity.h"
#include "apps/serve/owner_metrics.h"
#include "engine/model/frame.h"
#include "engine/model/roles.h"
#include "engine/model/schema.h"
#include "engine/ring/origins.h"
#include "engine/ring/status.h"

namespace rdmascope::serve {

struct StreamSnapshot {
  std::shared_ptr<const Schema> schema;
  ring::WriterStatus status;

  // Of its latest frame; empty before the first.
  std::vector<std::uint64_t> values;
  std::vector<Flags> flags;
  std::vector<std::uint64_t> origins;

  // Since this process began to read it.
  std::uint64_t frames = 0;
  std::uint64_t lost = 0;
  Nanos read_ns = 0;
  std::array<std::uint64_t, kFlagNames.size()> flagged_frames{};
  std::map<std::size_t, std::uint64_t> resets;  ///< By counter.

  [[nodiscard]] bool up() const noexcept { return status.state == ring::WriterState::live; }

  /// What the counter has counted since its last reset; nothing unless that is known and fresh.
  ///
  /// The total would be wrong here. After a reset it is above the device's own figure, to which it falls when the
  /// engine restarts, and Prometheus would take that whole figure for new traffic.
  [[nodiscard]] std::optional<std::uint64_t> reading(std::size_t counter) const noexcept {
    if (!up() || values.empty() || (flags[counter] & kMissing) != 0) return std::nullopt;
    if (ring::origin_is_ahead(origins[counter], values[counter])) return std::nullopt;
    return values[counter] - origins[counter];
  }
};

/// Role totals are kept in billionths, so that sources of different scales add up exactly.
inline constexpr Scale kRoleScale{.divisor = 1'000'000'000};

/// A port of which some stream is up.
struct PortSnapshot {
  std::shared_ptr<const Schema> schema;       ///< Of one such stream; the port's own if it has one.
  std::map<std::string, Wide> role_totals;    ///< Since this process began. Only those that are known and fresh.
  std::map<std::string, std::string> owners;  ///< By role: the port whose counter it is, where that is another.
  ActivitySnapshot activity;
  rate::PortInfo info;  ///< For its state, settings and gauges.
};

/// All that a scrape shows, copied at one moment.
struct Snapshot {
  bool engine_running = false;
  std::vector<StreamSnapshot> streams;        ///< By name.
  std::map<std::string, PortSnapshot> ports;  ///< By Schema::port_name().
  std::vector<OwnerSnapshot> owners;
};

}  // namespace rdmascope::serve

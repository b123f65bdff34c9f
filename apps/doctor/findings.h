#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/pace.h"
#include "engine/model/schema.h"

namespace rdmascope::doctor {

/// What one source can do for one port.
struct SourceFinding {
  std::string source;
  std::string label;
  std::vector<std::string> problems;  ///< Each with its remedy. A usable source may have some too.
  bool usable = false;
  std::size_t counters = 0;
  std::size_t chosen = 0;  ///< How many of them `run` would take from this source.
  Metadata metadata;

  std::size_t reads = 0;
  Nanos median_read_ns = 0;
  Nanos p99_read_ns = 0;
  Nanos refresh_ns = 0;
  bool refresh_measured = false;  ///< Otherwise it is the documented one.
  Nanos shortest_period_ns = 0;
  std::vector<std::string> stuck;
  std::vector<std::string> unreadable;
  std::vector<std::string> without_role;
};

/// How much one counter grew, by two sources.
struct Comparison {
  std::string counter;
  std::string reference;  ///< Read just before and just after the other, so it gives bounds.
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::string source;
  std::uint64_t growth = 0;

  [[nodiscard]] bool idle() const { return most == 0 && growth == 0; }
  [[nodiscard]] bool agrees() const { return least <= growth && growth <= most; }
};

/// A stream that `run` would publish, at the period that the budget would grant it.
struct StreamFinding {
  std::string name;
  std::size_t counters = 0;
  Pace pace;
  std::string why;  ///< What follows the period in a sentence.
};

struct PortFinding {
  std::string name;  ///< "mlx5_0/1".
  std::optional<std::uint32_t> port;
  std::optional<std::uint16_t> remote_lid;
  LinkLayer link_layer = LinkLayer::unknown;
  std::uint64_t rate_bps = 0;
  std::vector<SourceFinding> sources;
  std::vector<Comparison> comparisons;
  std::vector<StreamFinding> streams;
  std::vector<std::string> frozen;  ///< Counters that stood still while others of the same meaning moved.
  /// The period at which `run` would see per-priority pause, and through which source.
  std::optional<std::pair<Nanos, std::string>> pause_resolution;
};

struct DeviceFinding {
  Device device;
  std::string failure;
  std::vector<PortFinding> ports;
};

}  // namespace rdmascope::doctor

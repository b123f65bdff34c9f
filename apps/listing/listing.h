#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/model/selection.h"
#include "engine/plan/inventory.h"

/// What `list` shows: an inventory arranged by port instead of by source.
namespace rdmascope::listing {

struct SourceCounters {
  std::string source;  ///< With the offer's label, if it has one.
  std::vector<Counter> counters;
};

struct SourceRefusal {
  std::string source;
  std::string reason;
};

/// What can and cannot be read of a port, or of a device as a whole. The cheapest source is first.
struct Readings {
  std::vector<SourceCounters> offers;
  std::vector<SourceRefusal> refusals;
};

struct PortEntry {
  Port port;
  bool remote = false;
  std::string node;  ///< How another node describes itself.
  Readings readings;

  /// The last of the LIDs that it answers to.
  [[nodiscard]] std::optional<unsigned> last_lid() const;
};

struct DeviceEntry {
  Device device;
  std::string failure;
  Readings readings;
  std::vector<PortEntry> ports;

  [[nodiscard]] Transport transport(const PortEntry& entry) const;
};

/// Keeps the selected counters, and leaves out routine refusals unless their source is among `named_sources`.
[[nodiscard]] std::vector<DeviceEntry> arrange(std::span<const plan::ProbeResult> inventory, const Selection& selection,
                                               std::span<const std::string> named_sources);

/// The netdevs of a bond's members.
[[nodiscard]] std::vector<std::string> member_names(const Port& port);

enum class Detail : bool { counts, counters };

[[nodiscard]] std::string to_text(std::span<const DeviceEntry> devices, Detail detail);
[[nodiscard]] std::string to_json(std::span<const DeviceEntry> devices);

}  // namespace rdmascope::listing

#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/device.h"
#include "engine/model/schema.h"

namespace rdmascope {

/// `--device`, `--exclude` and `--counters`. An empty list of devices or counters means all.
struct Selection {
  std::vector<std::string> devices;
  std::vector<std::string> excluded;
  std::vector<std::string> counters;

  [[nodiscard]] bool wants(const Presence& device) const;
  [[nodiscard]] bool wants(const Counter& counter) const;
  /// Also true if a device pattern names the stream or its port, as in "mlx5_0/1".
  [[nodiscard]] bool wants(const Schema& stream) const;

  /// Each throws a UsageError that lists what exists, if a pattern matches nothing.
  void check_devices(std::span<const Presence> existing) const;
  void check_counters(std::span<const Counter> existing) const;
  /// Both, for a reader of `streams`; and throws an Error if all are excluded. With no stream there is nothing to
  /// check.
  void check_streams(std::span<const Schema> streams) const;
};

/// Whether `pattern` matches the device's name, a netdev or a PCI address, the last with or without its domain.
[[nodiscard]] bool names_device(const std::string& pattern, const Presence& device);

/// The device of a stream, with the stream's and the port's names as further aliases.
[[nodiscard]] Presence presence_of(const Schema& stream);

}  // namespace rdmascope

#pragma once

#include <map>
#include <mutex>

#include "pmd/netlink/queries.h"

/// Counters that cost the NIC something and so are off until someone enables them. The kernel keeps one set for each
/// port, which has no owner and outlives the process.
namespace rdmascope::pmd::netlink {

/// The optional counters that `patterns` match. Throws a UsageError, which lists what `place` has, if one matches none.
[[nodiscard]] std::vector<std::string> match_optional(std::span<const CounterStatus> counters,
                                                      std::span<const std::string> patterns, const std::string& place);

/// Switches `names` and leaves the port's other counters as they are. If that fails it undoes what it can, and throws
/// an Error.
void switch_optional(Socket& socket, PortId port, std::span<const std::string> names, bool on);

/// `--enable-optional`: what was switched on for this process, to be switched off when it ends.
class OptionalLease {
 public:
  explicit OptionalLease(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {}

  [[nodiscard]] bool has_patterns() const { return !patterns_.empty(); }

  /// Throws a UsageError if a pattern matches nothing on any of the kernel's ports.
  void check_patterns() const;

  /// Enables the port's matching counters, once: if someone switches one off later, it stays off and is no longer ours.
  /// Throws an Error if the port has none or refuses.
  void acquire(Socket& socket, PortId port);

  /// Ports go by the device's index, so a renamed device is found and a re-created one is left alone.
  void release();

 private:
  const std::vector<std::string> patterns_;
  std::mutex mutex_;  ///< Never held while the kernel is asked, since a device may block.
  std::map<PortId, std::vector<std::string>> ours_;
  bool released_ = false;
};

}  // namespace rdmascope::pmd::netlink

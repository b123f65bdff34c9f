#pragma once

#include <memory>
#include <span>

#include "engine/poll/stream_set.h"

namespace rdmascope::poll {

/// Publishes who owns one device's traffic, from a thread of its own, which may block in the device for ever. Nothing
/// here waits for that.
class OwnerWatch {
 public:
  /// Null if no source can list the device's QPs. Throws an Error if one can, and fails to start.
  [[nodiscard]] static std::unique_ptr<OwnerWatch> start(const Context& context, const Device& device,
                                                         std::span<const plan::SourceSurvey> surveys);
  /// Marks its rings stopped, and leaves them for their last readers.
  ~OwnerWatch();

  /// Whether it was started for a device of this name and these ports.
  [[nodiscard]] bool suits(const Device& device) const;
  /// With the cost that it has measured.
  [[nodiscard]] plan::Demand& demand();
  /// Passes the granted share on, and tells it which of `streams` have the ports' packets.
  void apply_grant(std::span<const StreamEntry> streams);
  /// For a device that has gone.
  void remove_rings();

 private:
  class Worker;
  OwnerWatch(const Context& context, std::shared_ptr<Worker> worker, plan::Demand demand, const Device& device);

  const Context& context_;
  std::shared_ptr<Worker> worker_;
  plan::Demand demand_;
  Device device_;
};

}  // namespace rdmascope::poll

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/plan/probe.h"
#include "engine/poll/context.h"

namespace rdmascope::poll {

struct StreamEntry {
  std::shared_ptr<const plan::StreamPlan> plan;
  std::shared_ptr<Stream> stream;
  plan::Demand demand;
  std::shared_ptr<PollerPool::Slot> slot;  ///< Null until it has a ring and is polled.
  Stream::Usage usage;                     ///< At `measured_at`.
  Nanos measured_at = 0;
};

/// One device's streams, and the totals of those that have ended, so that their successors go on from there. Nothing
/// here waits for a poller.
class StreamSet {
 public:
  explicit StreamSet(Context& context) : context_(context), id_(++context.stream_sets) {}

  [[nodiscard]] std::span<StreamEntry> entries() { return entries_; }
  [[nodiscard]] std::span<const StreamEntry> entries() const { return entries_; }

  /// Ends the streams that are not in the result's plan, and takes over its drivers. False if one is lacking.
  bool replace(plan::ProbeResult& result, Nanos now);
  /// Keeps what a probe's reads learnt, and no later read will tell: a reset, and counts that cleared on read.
  void learn(const plan::ProbeResult& result, Nanos now);
  /// The device was removed, so whatever is read next has counted from zero.
  void end_all(Nanos now);
  /// Starts the new streams whose predecessors have been handed back. Returns why any could not start.
  [[nodiscard]] std::vector<std::string> advance(std::optional<int> numa_node, Nanos now);
  /// Whether a poller is about to hand an ended stream back.
  [[nodiscard]] bool changing() const;
  /// At exit, after end_all(): leaves the rings for their last readers. Waits for the last frames until `deadline`.
  void mark_stopped(Nanos deadline);

 private:
  struct Memory {
    Stream::Memories totals;
    std::map<std::string, std::uint64_t> next_seq;  ///< By stream name.
    Nanos expires_at = 0;                           ///< Only a QP set's: they come and go without end.
  };

  /// Its totals are its poller's until that lets go, which a read can put off without limit.
  struct Ended {
    StreamEntry entry;
    Nanos at = 0;
    bool reset = false;
    bool saved = false;
    bool has_ring = true;
  };

  void end_if(const std::function<bool(const StreamEntry&)>& ends, Nanos now);
  void save(Ended& ended, Nanos now);
  void start(StreamEntry& entry, std::optional<int> numa_node);
  std::shared_ptr<PollerPool::Slot> find_slot(const StreamEntry& entry, std::optional<int> numa_node);

  Context& context_;
  std::uint64_t id_;
  Nanos next_turn_ = 0;
  std::vector<StreamEntry> entries_;
  std::vector<Ended> ended_;
  std::map<std::string, Memory> memories_;  ///< By offer.
};

}  // namespace rdmascope::poll

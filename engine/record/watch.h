#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/rate/adder.h"
#include "engine/rate/channel.h"
#include "engine/record/trigger.h"

namespace rdmascope::record {

/// Says when a trigger's condition has held for long enough, and then starts anew.
///
/// A rate holds for a duration if it is past the threshold on average, with no lull longer than a quarter of that
/// duration. So one spike is not enough, and the empty samples between sparse counts do no harm.
class Watch {
 public:
  /// A trigger on an edge is armed by its condition not holding, and can then fire once.
  enum class Arming : bool { unarmed, armed };

  /// What a watch on an edge leaves to the next, since a link that goes down replaces its stream after its traffic
  /// stops.
  struct Edge {
    Arming arming = Arming::unarmed;
    std::optional<Nanos> holding_since;
    Nanos judged_until = 0;
  };

  /// `edge` must outlive it.
  Watch(const Trigger& trigger, double threshold, Edge& edge)
      : trigger_(&trigger), threshold_(threshold), edge_(&edge) {}

  /// An interval shorter than `refresh_ns` holds what was counted in all of that time.
  [[nodiscard]] bool fires(const rate::Interval& interval, Nanos refresh_ns) noexcept;
  /// A gauge's level, or nothing if it could not be read.
  [[nodiscard]] bool fires(std::optional<double> level, Nanos time) noexcept;
  /// When the condition that last fired began to hold.
  [[nodiscard]] Nanos began_ns() const noexcept { return began_ns_; }

 private:
  [[nodiscard]] bool judge(double excess, double most_credit, Nanos from, Nanos to) noexcept;

  const Trigger* trigger_;
  double threshold_;
  Edge* edge_;
  std::optional<Nanos> holding_since_;
  Nanos began_ns_ = 0;
  double credit_ = 0;  ///< How far the rate is ahead of the threshold, which pays for lulls.
};

/// Watches triggers on every stream that speaks for their ports. A bond's members are watched together.
class WatchList {
 public:
  using Fire = std::function<void(const Trigger&, Nanos began_ns, Nanos time)>;

  /// The triggers must stay at their addresses.
  explicit WatchList(std::span<const Trigger> triggers) : triggers_(triggers) {}

  void begin_stream(StreamId id, const Schema& schema);
  void frames(StreamId id, const FrameBlock& block, const Fire& fire);
  void end_stream(StreamId id);

  /// Whether some stream can fire the trigger.
  [[nodiscard]] bool watches(const Trigger& trigger) const;
  /// The earliest of `time` and the edges that will fire if their conditions go on holding.
  [[nodiscard]] Nanos earliest_edge(Nanos time) const;

 private:
  struct Bond {
    rate::Adder adder;
    Watch watch;
  };
  struct Entry {
    const Trigger* trigger;
    rate::Channel channel;
    Watch watch;
    Bond* bond = nullptr;
    std::size_t member = 0;

    [[nodiscard]] Watch& deciding_watch() { return bond != nullptr ? bond->watch : watch; }
  };
  struct Stream {
    Schema schema;
    rate::SampleClock clock;
    std::list<Entry> entries;
  };

  void assign();
  [[nodiscard]] bool fires(Entry& entry, const rate::Channel::Input& input);

  std::span<const Trigger> triggers_;
  Topology topology_;
  std::map<StreamId, Stream> streams_;
  std::list<Bond> bonds_;
  std::map<std::pair<const Trigger*, std::string>, Watch::Edge> edges_;  ///< By the name of the stream.
  bool assigned_ = true;
  std::vector<rate::Interval> intervals_;
};

}  // namespace rdmascope::record

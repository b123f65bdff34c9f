#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "apps/serve/activity.h"
#include "apps/serve/snapshot.h"
#include "engine/analysis/analyzer.h"
#include "engine/model/topology.h"
#include "engine/ring/feed.h"

namespace rdmascope::serve {

/// Takes every frame, and keeps what scrapes need. It belongs to the thread that reads the rings.
class Collector final : public FrameSink {
 public:
  explicit Collector(Nanos peak_window, const analysis::Parameters& parameters = {},
                     std::size_t most_owners = OwnerTotals::kDefaultMost);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// Changes nothing, so that no scraper can disturb another.
  [[nodiscard]] Snapshot snapshot(std::span<const ring::Feed::Stream> streams, bool engine_running) const;

 private:
  /// What one stream's counters of one role have counted since this process first read them. It outlives the stream,
  /// so that one which replaces it goes on from there.
  struct Tally {
    Wide value = 0;
    std::optional<Wide> last;  ///< The latest total, in the hardware's unit.
    std::uint64_t next_seq = 0;
  };
  struct Role {
    RoleSum sum;
    Tally* tally;
  };
  struct Stream {
    StreamSnapshot seen;
    std::vector<Role> roles;
  };
  /// One role of one port. Neither a restart nor another source makes it jump.
  struct Total {
    struct Part {
      StreamId stream;
      const Role* role;
      Wide from;  ///< Its tally when it became a part.
    };
    Wide earlier = 0;  ///< What earlier parts counted.
    std::vector<Part> parts;
    std::string owner;

    [[nodiscard]] Wide value() const;
  };

  void join_roles(const Schema& changed);
  void add_totals(PortSnapshot& port, const Topology::Row& row, const std::set<StreamId>& up) const;
  void add_activity(Snapshot& snapshot) const;

  Topology topology_;
  std::map<StreamId, Stream> streams_;
  std::map<std::string, Tally> tallies_;  ///< By the names of the stream and its counters.
  std::map<Topology::Row, std::map<std::string, Total>> totals_;
  Activity activity_;
  OwnerTotals owners_;
  analysis::Analyzer analyzer_;
};

}  // namespace rdmascope::serve

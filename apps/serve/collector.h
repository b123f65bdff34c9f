#pragma once

#include <map>
#include <span>
#include <string>

#include "apps/serve/activity.h"
#include "apps/serve/snapshot.h"
#include "engine/analysis/analyzer.h"
#include "engine/model/frame_sink.h"
#include "engine/ring/feed.h"

namespace rdmascope::serve {

/// Takes every frame, and keeps what scrapes need. It belongs to the thread that reads the rings.
class Collector final : public FrameSink {
 public:
  explicit Collector(Nanos peak_window);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// Changes nothing, so that no scraper can disturb another.
  [[nodiscard]] Snapshot snapshot(std::span<const ring::Feed::Stream> streams, bool engine_running) const;

 private:
  struct RoleTotal {
    Wide value = 0;
    // What fed it last, and how far: a stream that is replaced goes on from there.
    std::string feeder;
    std::uint64_t next_seq = 0;
    Wide last = 0;
  };

  struct RoleSource {
    RoleSum sum;
    std::string name;            ///< Of its stream and its counters.
    RoleTotal* total = nullptr;  ///< Its port's; null unless this is the best of that port's streams for the role.
    std::optional<Wide> last;    ///< What has been added to it, in the hardware's unit.
  };

  struct Stream {
    StreamSnapshot seen;
    std::string port_name;
    std::vector<RoleSource> roles;
  };

  void assign_roles(const std::string& port_name);
  void add_activity(Snapshot& snapshot) const;

  std::map<StreamId, Stream> streams_;
  /// By port and role. They outlive streams, so neither a restart nor another source makes them jump.
  std::map<std::pair<std::string, std::string>, RoleTotal> role_totals_;
  Activity activity_;
  analysis::Analyzer analyzer_;
};

}  // namespace rdmascope::serve

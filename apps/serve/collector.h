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
  struct RoleSource {
    RoleSum sum;
    Wide* total = nullptr;     ///< Its port's; null unless this is the best of that port's streams for the role.
    std::optional<Wide> last;  ///< What has been added to it, in the hardware's unit.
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
  std::map<std::pair<std::string, std::string>, Wide> role_totals_;
  Activity activity_;
  analysis::Analyzer analyzer_;
};

}  // namespace rdmascope::serve

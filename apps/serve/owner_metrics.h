#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "apps/serve/exposition.h"
#include "engine/model/frame_sink.h"
#include "engine/owners/streams.h"

namespace rdmascope::serve {

/// One port's totals, or those of a job or pod on it, since this process began to read them.
struct OwnerSnapshot {
  owners::StreamKind kind = owners::StreamKind::port;
  Labels labels;
  owners::Row row;
};

/// Adds owners' streams up by job and pod. Processes get no series: they come and go without end.
class OwnerTotals final : public FrameSink {
 public:
  static constexpr std::size_t kDefaultMost = 32;

  /// A port has series for at most `most` jobs and pods at a time. Further ones are added up as "other".
  explicit OwnerTotals(std::size_t most) : most_(most) {}

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  /// A port whose own stream is not among `up` is left out.
  [[nodiscard]] std::vector<OwnerSnapshot> snapshot(const std::set<StreamId>& up) const;

 private:
  struct Total {
    Labels labels;
    std::array<std::uint64_t, owners::kColumns> counts{};
    std::array<bool, 2> counted{};  ///< Whether the packets sent, and received, have ever been known.
    std::set<StreamId> streams;
    Nanos seen_ns = 0;
  };
  struct Port {
    Total own;
    std::map<std::pair<std::string, std::string>, Total> groups;  ///< By job and pod.
  };
  struct Stream {
    Port* port;
    Total* total;
    std::optional<owners::Row> last;
  };

  [[nodiscard]] Total& group_of(Port& port, Process process) const;

  std::size_t most_;
  std::map<std::string, Port> ports_;
  std::map<StreamId, Stream> streams_;
};

void add_owner_metrics(Exposition& page, const std::vector<OwnerSnapshot>& snapshots);

}  // namespace rdmascope::serve

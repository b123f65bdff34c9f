#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/recorder/trigger_socket.h"
#include "engine/base/nanos.h"

namespace rdmascope::recorder {

/// One run of `trigger`, as a recorder sees it. Any thread may answer it, and none waits.
struct TriggerRequest {
  std::string reason;
  std::shared_ptr<const Fd> connection;

  void answer_taken(const std::string& words) const;
  void answer_written(const std::vector<std::string>& paths) const;
};

/// A recorder's connection to the relay of a ring directory, through any number of restarts of the engine.
class TriggerListener {
 public:
  explicit TriggerListener(std::string directory);

  /// The next request that has arrived.
  [[nodiscard]] std::optional<TriggerRequest> next(Nanos monotonic);

 private:
  void connect();

  std::string directory_;
  Fd relay_;
  Nanos next_attempt_ = 0;
};

}  // namespace rdmascope::recorder

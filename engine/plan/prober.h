#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/base/thread.h"
#include "engine/plan/probe.h"

namespace rdmascope::plan {

/// Probes one device on another thread, and never blocks its caller. A slow answer is waited for. If a source stays
/// silent, the probe is repeated without it, and the first one's result is still delivered when it comes. A silent
/// source is not asked again, so a device that hangs costs one thread a source.
class Prober {
 public:
  /// `on_result` is called on the other thread when there is something for poll().
  explicit Prober(Backends backends, std::function<void()> on_result = {});

  /// Only while it is not busy.
  void start(ProbeRequest request, Nanos now);
  /// The next result, if there is one. A device that cannot even be described in time gets one with a `failure`.
  [[nodiscard]] std::optional<ProbeResult> poll(Nanos now);

  [[nodiscard]] bool busy() const;
  /// Whether a probe has been reported as silent, and has not ended since.
  [[nodiscard]] bool has_silent_call() const;
  /// Gives up on every probe, since the device has gone.
  void abandon() { calls_.clear(); }

 private:
  struct Progress;
  struct Call {
    ProbeRequest request;
    std::shared_ptr<Progress> progress;
    AsyncCall<ProbeResult> result;
    Nanos since = 0;  ///< When `steps_seen` last changed.
    unsigned steps_seen = 0;
    std::optional<std::string> silent_in;  ///< The source, or "" for the device's description.
  };
  using SourceLocks = std::map<std::string, std::mutex>;

  Backends backends_;
  std::function<void()> on_result_;
  std::shared_ptr<SourceLocks> locks_ = std::make_shared<SourceLocks>();
  std::vector<Call> calls_;  ///< All but the last are silent.
};

}  // namespace rdmascope::plan

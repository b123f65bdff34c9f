#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/model/schema.h"
#include "engine/model/source.h"
#include "engine/plan/request.h"
#include "engine/plan/scan.h"
#include "engine/ring/writer.h"

namespace rdmascope::poll {

class ControlThread;

/// Polls the selected devices into a directory of rings for as long as it exists, and follows them as they come and go.
class Engine {
 public:
  /// Returns once every device has answered or been reported as silent, or `cancelled` says so. Throws a UsageError if
  /// a selection matches nothing, and an Error if there is nothing to read.
  Engine(Backends backends, plan::Request request, std::shared_ptr<const ring::Directory> directory,
         const std::function<bool()>& cancelled = {});
  Engine(const Engine&) = delete;
  /// Marks the rings stopped and switches off what it switched on, within two seconds even if a device hangs.
  ~Engine();

  struct StreamState {
    Schema schema;  ///< With the period in force.
    ring::WriterStatus status;
    bool lcore = false;  ///< Read by an EAL lcore, rather than by a thread of its device's own.
  };
  [[nodiscard]] std::vector<StreamState> streams() const;

 private:
  void await_start(const std::vector<plan::Found>& found, const std::function<bool()>& cancelled);

  std::shared_ptr<ControlThread> control_;
};

}  // namespace rdmascope::poll

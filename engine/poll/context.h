#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "engine/model/source.h"
#include "engine/plan/request.h"
#include "engine/poll/clock.h"
#include "engine/poll/poller_pool.h"
#include "engine/ring/writer.h"

namespace rdmascope::poll {

/// What the managers of one engine share.
struct Context {
  const Backends backends;
  const plan::Request request;
  const std::shared_ptr<const ring::Directory> directory;
  std::function<void()> wake;  ///< Asks for another step soon. Any thread may call a copy, at any time.
  const std::shared_ptr<Clock> clock = std::make_shared<Clock>();
  PollerPool pollers{request.cores, clock, request.telemetry};
  /// Which StreamSet last published under each name. Totals follow a device through a rename, but readers follow names.
  std::map<std::string, std::uint64_t> name_owners;
  std::uint64_t stream_sets = 0;
};

}  // namespace rdmascope::poll

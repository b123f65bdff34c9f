#pragma once

#include <memory>

#include "engine/model/source.h"
#include "engine/plan/census.h"
#include "engine/plan/request.h"
#include "engine/poll/clock.h"
#include "engine/poll/crew.h"
#include "engine/poll/name_holders.h"
#include "engine/ring/writer.h"

namespace rdmascope::poll {

/// What an engine's threads share. It lives as long as the last of them, which may be stuck in a device.
struct Context {
  Context(Backends engine_backends, plan::Request engine_request, std::shared_ptr<const ring::Directory> rings)
      : backends(std::move(engine_backends)),
        request(std::move(engine_request)),
        directory(std::move(rings)),
        census(backends.discoveries),
        crew(request.cores, clock, request.telemetry) {}

  const Backends backends;
  const plan::Request request;
  const std::shared_ptr<const ring::Directory> directory;
  const std::shared_ptr<Clock> clock = std::make_shared<Clock>();
  plan::Census census;
  Crew crew;
  NameHolders names;
};

}  // namespace rdmascope::poll

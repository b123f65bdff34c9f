#include "engine/poll/engine.h"

#include <algorithm>

#include "engine/base/fd_limit.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/thread.h"
#include "engine/poll/supervisor.h"
#include "engine/poll/telemetry.h"

namespace rdmascope::poll {
namespace {

constexpr Nanos kWaitForStragglers = 3 * kSecond;
constexpr Nanos kWaitForAnyStream = 30 * kSecond;
// Devices start side by side, so on a busy host the first is ready little sooner than the last.
constexpr Nanos kWaitForEachDevice = kSecond;

/// Only the lists that hold for a device here, so that one config file can serve hosts with different NICs. A service
/// gets a warning, since the device that has the counter may yet appear.
void check_counters(const plan::Request& request, const std::vector<plan::Found>& found,
                    const std::vector<Counter>& offered) try {
  for (const plan::Found& device : found) {
    if (request.selection.wants(device.presence)) request.for_device(device.presence).selection.check_counters(offered);
  }
} catch (const UsageError& error) {
  if (!request.wait_for_devices) throw;
  log::warn(error.what());
}

}  // namespace

Engine::Engine(Backends backends, plan::Request request, std::shared_ptr<const ring::Directory> directory,
               const std::function<bool()>& cancelled) {
  raise_descriptor_limit();  // sysfs takes a descriptor a counter.
  const std::vector<plan::Found> found = plan::Census(backends.discoveries).take();
  if (!request.wait_for_devices) {
    if (found.empty() && request.selection.devices.empty()) throw Error(plan::no_device_message(false));
    plan::check_selection(request.selection, found);
    const auto wanted = [&](const plan::Found& device) { return request.selection.wants(device.presence); };
    if (std::ranges::none_of(found, wanted)) throw Error(plan::no_device_message(true));
  }
  const std::string path = directory->path();
  supervisor_ = std::make_shared<Supervisor>(
      std::make_shared<Context>(std::move(backends), std::move(request), std::move(directory)));
  try {
    supervisor_->assign(found);
    spawn("supervisor", [supervisor = supervisor_] { supervisor->run(); });
    await_start(found, cancelled);
  } catch (...) {
    supervisor_->stop();
    throw;
  }
  if (supervisor_->request().telemetry) telemetry::describe([this] { return streams(); }, path);
}

Engine::~Engine() {
  if (supervisor_->request().telemetry) telemetry::describe({}, "");
  supervisor_->stop();
}

void Engine::await_start(const std::vector<plan::Found>& found, const std::function<bool()>& cancelled) {
  const auto keepers = supervisor_->keepers();
  const auto publishing = [&] {
    return std::ranges::any_of(keepers, [](const auto& keeper) { return !keeper->running().empty(); });
  };
  const Nanos patience = kWaitForAnyStream + kWaitForEachDevice * static_cast<Nanos>(keepers.size());
  const Nanos start = monotonic_now();
  std::size_t settled = 0;
  while (settled < keepers.size() && monotonic_now() - start < (publishing() ? kWaitForStragglers : patience)) {
    if (cancelled && cancelled()) return;
    if (keepers[settled]->settled()) {
      ++settled;
    } else {
      sleep_for(kMillisecond);
    }
  }

  std::vector<Counter> offered;
  std::vector<std::string> obstacles;
  std::vector<std::string> routine_obstacles;
  for (const auto& keeper : keepers) {
    Keeper::Progress progress = keeper->take_progress();
    if (progress.usage_error) std::rethrow_exception(progress.usage_error);
    std::ranges::move(progress.offered, std::back_inserter(offered));
    std::ranges::move(progress.obstacles, std::back_inserter(obstacles));
    std::ranges::move(progress.routine_obstacles, std::back_inserter(routine_obstacles));
  }
  if (settled == keepers.size() && !offered.empty()) check_counters(supervisor_->request(), found, offered);
  if (supervisor_->request().wait_for_devices || publishing()) return;
  constexpr std::size_t kMostObstacles = 4;
  std::ranges::move(routine_obstacles, std::back_inserter(obstacles));
  obstacles.resize(std::min(obstacles.size(), kMostObstacles));
  obstacles.emplace_back("'rdmascope doctor' shows what each source needs");
  throw Error("no counter can be read. " + join(obstacles, ". "));
}

std::vector<Engine::StreamState> Engine::streams() const {
  std::vector<StreamState> states;
  for (const auto& keeper : supervisor_->keepers()) {
    for (const Running& running : keeper->running()) {
      states.push_back({running.stream->schema(), running.stream->writer().status(), running.post->lcore()});
    }
  }
  std::ranges::sort(states, {}, [](const StreamState& state) -> const std::string& { return state.schema.name; });
  return states;
}

}  // namespace rdmascope::poll

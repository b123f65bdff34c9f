#include "engine/poll/engine.h"

#include <algorithm>

#include "engine/base/fd_limit.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/poll/control_thread.h"
#include "engine/poll/telemetry.h"

namespace rdmascope::poll {
namespace {

// How long a start with nothing to read waits for devices that have been reported as silent.
constexpr Nanos kWaitForSilent = 30 * kSecond;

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
  const std::vector<plan::Found> found = plan::scan_devices(backends);
  if (!request.wait_for_devices) {
    if (found.empty() && request.selection.devices.empty()) throw Error(plan::no_device_message(false));
    plan::check_selection(request.selection, found);
    const auto wanted = [&](const plan::Found& device) { return request.selection.wants(device.presence); };
    if (std::ranges::none_of(found, wanted)) throw Error(plan::no_device_message(true));
  }
  const std::string path = directory->path();
  control_ = ControlThread::start(std::move(backends), std::move(request), std::move(directory), found);
  try {
    await_start(found, cancelled);
  } catch (...) {
    control_->stop();
    throw;
  }
  if (control_->request().telemetry) telemetry::describe([this] { return streams(); }, path);
}

Engine::~Engine() {
  if (control_->request().telemetry) telemetry::describe({}, "");
  control_->stop();
}

void Engine::await_start(const std::vector<plan::Found>& found, const std::function<bool()>& cancelled) {
  const plan::Request& request = control_->request();
  bool publishing = false;
  bool silent = false;
  for (Nanos give_up_at = 0;; sleep_for(kMillisecond)) {
    if (cancelled && cancelled()) return;
    bool starting = silent = false;
    control_->for_each_device([&](DeviceManager& device) {
      const std::span<const StreamEntry> entries = device.streams().entries();
      const auto started = std::ranges::count_if(entries, [](const auto& entry) { return entry.slot != nullptr; });
      publishing |= started != 0 || device.watches_owners();
      silent |= device.silent();
      starting |= !device.silent() && (device.starting() || (started == 0 && !entries.empty()));
    });
    if (starting) give_up_at = 0;
    if (!starting && give_up_at == 0) give_up_at = monotonic_now() + kWaitForSilent;
    if (!starting && (publishing || !silent || request.wait_for_devices || monotonic_now() > give_up_at)) break;
  }

  DeviceManager::Report all;
  control_->for_each_device([&](const DeviceManager& device) {
    DeviceManager::Report report = device.report();
    if (report.usage_error) std::rethrow_exception(report.usage_error);
    std::ranges::move(report.offered, std::back_inserter(all.offered));
    std::ranges::move(report.problems, std::back_inserter(all.problems));
    std::ranges::move(report.routine_problems, std::back_inserter(all.routine_problems));
  });
  if (!silent && !all.offered.empty()) check_counters(request, found, all.offered);
  if (request.wait_for_devices || publishing) return;
  constexpr std::size_t kMostProblems = 4;
  std::ranges::move(all.routine_problems, std::back_inserter(all.problems));
  all.problems.resize(std::min(all.problems.size(), kMostProblems));
  all.problems.emplace_back("'rdmascope doctor' shows what each source needs");
  throw Error("no counter can be read. " + join(all.problems, ". "));
}

std::vector<Engine::StreamState> Engine::streams() const {
  std::vector<StreamState> states;
  control_->for_each_device([&](DeviceManager& device) {
    for (const auto& entry : device.streams().entries()) {
      if (!entry.slot) continue;
      StreamState& state = states.emplace_back(
          StreamState{entry.stream->schema(), entry.stream->writer().status(), entry.slot->lcore()});
      state.schema.period_ns = state.status.pace.period_ns;
      state.schema.read_cost_ns = state.status.pace.read_cost_ns;
    }
  });
  std::ranges::sort(states, {}, [](const StreamState& state) -> const std::string& { return state.schema.name; });
  return states;
}

}  // namespace rdmascope::poll

#include "engine/plan/prober.h"

#include <algorithm>

namespace rdmascope::plan {

struct Prober::Progress {
  std::mutex mutex;
  std::string source;
  unsigned steps = 0;

  void enter(const std::string& name) {
    const std::scoped_lock lock(mutex);
    source = name;
    ++steps;
  }
};

Prober::Prober(Backends backends, std::function<void()> on_result)
    : backends_(std::move(backends)), on_result_(std::move(on_result)) {}

void Prober::start(ProbeRequest request, Nanos now) {
  if (calls_.empty()) {
    locks_ = std::make_shared<SourceLocks>();  // An abandoned call may hold one of the old ones for ever.
    for (const auto& source : backends_.sources) (*locks_)[std::string(source->name())];
  }
  for (const Call& call : calls_) request.silent.insert(call.silent_in.value_or(""));
  const auto progress = std::make_shared<Progress>();
  const ProbeStep step = [progress, locks = locks_](const std::string& source, const std::function<void()>& work) {
    progress->enter(source);
    const std::scoped_lock lock(locks->at(source));  // A silent call may go on at any moment.
    work();
  };
  AsyncCall<ProbeResult> result(
      "probe", [request, backends = backends_, step] { return probe(request, backends, step); }, on_result_);
  calls_.push_back({std::move(request), progress, std::move(result), now});
}

std::optional<ProbeResult> Prober::poll(Nanos now) {
  const auto done = std::ranges::find_if(calls_, [](const Call& call) { return call.result.done(); });
  if (done != calls_.end()) {
    ProbeResult result = done->result.take();
    calls_.erase(done);
    // A probe that left this call's source out would undo its result.
    std::erase_if(calls_, [](const Call& call) { return !call.silent_in; });
    return result;
  }
  if (calls_.empty() || calls_.back().silent_in) return std::nullopt;

  Call& call = calls_.back();
  std::unique_lock lock(call.progress->mutex);
  if (std::exchange(call.steps_seen, call.progress->steps) != call.steps_seen) call.since = now;
  // On a busy host a thread is slow for want of a CPU, which is no fault of the device.
  const Nanos waited = now - call.since;
  if (waited < kSilenceTimeout || waited - call.result.time_runnable() < kSilenceTimeout) return std::nullopt;
  const std::string source = *(call.silent_in = call.progress->source);
  lock.unlock();
  if (source.empty()) return ProbeResult{.device = {call.request.found.presence}, .failure = silence_message()};
  ProbeRequest again = call.request;
  if (again.depth == ProbeDepth::state) again.depth = ProbeDepth::streams;
  start(std::move(again), now);
  return std::nullopt;
}

bool Prober::busy() const {
  return std::ranges::any_of(calls_, [](const Call& call) { return call.silent_in.value_or("").empty(); });
}

bool Prober::has_silent_call() const { return !calls_.empty() && calls_.front().silent_in; }

}  // namespace rdmascope::plan

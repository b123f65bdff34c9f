#include "engine/poll/control_thread.h"

#include <algorithm>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/base/thread.h"

namespace rdmascope::poll {
namespace {

constexpr Nanos kScanEvery = 200 * kMillisecond;
constexpr Nanos kScanRestFactor = 50;  // Scanning takes a fiftieth of a CPU, but happens at least each second.
constexpr Nanos kRestoreTimeout = 700 * kMillisecond;

void restore(const Backends& backends) {
  const Nanos deadline = monotonic_now() + kRestoreTimeout;
  for (const auto& source : backends.sources) {
    if (!source->has_changes()) continue;
    try {
      AsyncCall<bool> call("restore", [source] { return source->restore(), true; });
      if (!call.wait_until(deadline) || !call.take()) throw Error("a device does not answer");
    } catch (const std::exception& error) {
      log::warn(std::string(source->name()) + " could not undo its changes: " + error.what());
    }
  }
}

}  // namespace

void ControlThread::Mailbox::wake() {
  const std::scoped_lock lock(mutex);
  woken = true;
  changed.notify_all();
}

ControlThread::ControlThread(Backends backends, plan::Request request, std::shared_ptr<const ring::Directory> directory)
    : context_{std::move(backends), std::move(request), std::move(directory), [box = mailbox_] { box->wake(); }} {}

std::shared_ptr<ControlThread> ControlThread::start(Backends backends, plan::Request request,
                                                    std::shared_ptr<const ring::Directory> directory,
                                                    std::vector<plan::Found> found) {
  auto self = std::make_shared<ControlThread>(std::move(backends), std::move(request), std::move(directory));
  self->supervisor_.assign(found, monotonic_now());
  try {
    spawn("supervisor", [self] { self->supervise(); });
    spawn("scanner", [self, found = std::move(found)] { self->scan(found); });
  } catch (const Error&) {
    self->stop();
    throw;
  }
  return self;
}

/// Fair, unlike a bare mutex: the supervisor takes it again at once for each card.
std::unique_lock<std::mutex> ControlThread::lock() {
  const std::scoped_lock queued(queue_);
  return std::unique_lock(mutex_);
}

void ControlThread::for_each_device(const std::function<void(DeviceManager&)>& visit) {
  const auto held = lock();
  for (Supervisor::DeviceEntry& entry : supervisor_.devices()) visit(entry.manager);
}

void ControlThread::supervise() {
  for (Nanos next = 0;;) {
    std::unique_lock box(mailbox_->mutex);
    mailbox_->changed.wait_for(box, std::chrono::nanoseconds(next - monotonic_now()), [&] { return mailbox_->woken; });
    mailbox_->woken = false;
    const auto found = std::exchange(mailbox_->found, std::nullopt);
    box.unlock();

    auto held = lock();
    if (stopping_) return;
    if (found) supervisor_.assign(*found, monotonic_now());
    next = supervisor_.step(monotonic_now(), [&] {
      held.unlock();
      held = lock();
      return !stopping_;
    });
  }
}

void ControlThread::scan(std::vector<plan::Found> found) {
  std::string last_failure;
  Nanos clock_ahead = 0;
  for (Nanos scan_at = 0;; keep_time(clock_ahead)) {
    std::unique_lock box(mailbox_->mutex);
    if (mailbox_->changed.wait_for(box, std::chrono::nanoseconds(kScanEvery), [&] { return stopping_.load(); })) return;
    box.unlock();
    if (monotonic_now() < scan_at) continue;
    const Nanos cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    try {
      // A scan can miss a device that is being renamed. Its return would then pass for a reset, and be counted twice.
      std::vector<plan::Found> latest = plan::scan_devices(context_.backends);
      found = latest == found ? std::move(latest) : plan::scan_devices(context_.backends);
      box.lock();
      mailbox_->found = found;
      box.unlock();
      mailbox_->wake();
    } catch (const std::exception& error) {
      if (std::exchange(last_failure, error.what()) != error.what())
        log::warn("cannot look for devices: " + last_failure);
    }
    scan_at = monotonic_now() + kScanRestFactor * (read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
    scan_at = std::min(scan_at, monotonic_now() + kSecond);
  }
}

void ControlThread::keep_time(Nanos& last_ahead) {
  const Nanos ahead = context_.clock->calibrate().ahead;
  if (ahead > last_ahead + kMillisecond) {
    log::warn("the host's clock was set back. Timestamps never run backwards, so they are now " +
              format_duration(ahead) +
              " ahead of it and will close the gap slowly; restart to take the new time at once");
  }
  if (std::exchange(last_ahead, ahead) == 0 && ahead == 0) return;
  for_each_device([&](DeviceManager& device) {
    for (const StreamEntry& entry : device.streams().entries()) {
      if (entry.slot) entry.stream->writer().set_clock_ahead(ahead);
    }
  });
}

void ControlThread::stop() {
  stopping_ = true;
  mailbox_->wake();
  {
    const auto held = lock();
    supervisor_.stop(monotonic_now());
  }
  restore(context_.backends);
}

}  // namespace rdmascope::poll

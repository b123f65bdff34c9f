#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/poll/supervisor.h"

namespace rdmascope::poll {

/// Runs the supervisor on one thread, in real time. A second scans for devices, which can take long on a large host,
/// and keeps the clock calibrated. Neither asks a device anything, so nothing that a device does can hold them up.
class ControlThread {
 public:
  [[nodiscard]] static std::shared_ptr<ControlThread> start(Backends backends, plan::Request request,
                                                            std::shared_ptr<const ring::Directory> directory,
                                                            std::vector<plan::Found> found);
  ControlThread(Backends backends, plan::Request request, std::shared_ptr<const ring::Directory> directory);

  /// Calls `visit` for each device, between two steps.
  void for_each_device(const std::function<void(DeviceManager&)>& visit);
  /// Ends every stream and restores the sources, giving up on whatever hangs.
  void stop();

  [[nodiscard]] const plan::Request& request() const { return context_.request; }

 private:
  struct Mailbox {
    std::mutex mutex;
    std::condition_variable changed;
    bool woken = false;
    std::optional<std::vector<plan::Found>> found;

    void wake();
  };

  [[nodiscard]] std::unique_lock<std::mutex> lock();
  void supervise();
  void scan(std::vector<plan::Found> found);
  void keep_time(Nanos& last_ahead);

  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  Context context_;
  Supervisor supervisor_{context_};
  std::mutex queue_;
  std::mutex mutex_;
  std::atomic<bool> stopping_{false};
};

}  // namespace rdmascope::poll

#include "apps/cli/signals.h"

#include <atomic>
#include <csignal>

namespace rdmascope::cli {
namespace {

std::atomic<bool> stop_signal_seen{false};

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { stop_signal_seen.store(true, std::memory_order_relaxed); };
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  // Under nohup a hang-up stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

bool stop_requested() noexcept { return stop_signal_seen.load(std::memory_order_relaxed); }

}  // namespace rdmascope::cli

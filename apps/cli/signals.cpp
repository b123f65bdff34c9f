#include "apps/cli/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <ctime>

#include "engine/base/nanos.h"

namespace rdmascope::cli {
namespace {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};
constexpr Nanos kGrace = 500 * kMillisecond;  // For a slow consumer to take the last lines.
constexpr Nanos kNudgeEvery = 100 * kMillisecond;
constexpr Nanos kInsistAfter = 2 * kSecond;

std::atomic<Nanos> stop_asked_at{0};
std::atomic<bool> has_timer{false};
std::atomic<bool> event_signalled{false};
timer_t nudge_timer;
int null_device = -1;

void on_stop_signal(int signal) {
  const int saved_errno = errno;
  const Nanos now = monotonic_now();
  if (Nanos first = 0; stop_asked_at.compare_exchange_strong(first, now)) {
    const itimerspec nudges{.it_interval = to_timespec(kNudgeEvery), .it_value = to_timespec(kGrace)};
    if (has_timer) ::timer_settime(nudge_timer, 0, &nudges, nullptr);
  } else if (now - first > kInsistAfter) {  // Not at once, since timeout(1) and shells send it twice.
    (void)std::signal(signal, SIG_DFL);
    (void)std::raise(signal);
  }
  errno = saved_errno;
}

/// Interrupts whatever the main thread waits in. Output that is stuck ends there: stdio would drop what it holds and
/// go on, splicing two numbers into one.
void on_nudge(int /*signal*/) {
  const int saved_errno = errno;
  pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
  if (::poll(&output, 1, 0) == 0) ::dup2(null_device, STDOUT_FILENO);
  errno = saved_errno;
}

void prepare_nudges() {
  null_device = ::open("/dev/null", O_WRONLY | O_CLOEXEC);
  struct sigaction action {};
  action.sa_handler = on_nudge;
  ::sigaction(SIGRTMIN, &action, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMIN;
  has_timer = ::timer_create(CLOCK_MONOTONIC, &event, &nudge_timer) == 0;
}

}  // namespace

void catch_stop_signals() {
  if (!has_timer) prepare_nudges();
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : kStopSignals) {
    // Under nohup a hang-up stays ignored.
    if (signal != SIGHUP || std::signal(SIGHUP, SIG_IGN) != SIG_IGN) ::sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

bool stop_requested() noexcept { return stop_asked_at.load(std::memory_order_relaxed) != 0; }

void catch_event_signal() {
  std::signal(SIGUSR1, [](int) { event_signalled.store(true); });
}

bool take_event_signal() noexcept { return event_signalled.exchange(false); }

}  // namespace rdmascope::cli

#include "apps/recorder/trigger_relay.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "engine/base/log.h"
#include "engine/ring/locations.h"

namespace rdmascope::recorder {
namespace {

/// Of callers, and of recorders. The pollers need the process's descriptors more.
constexpr std::size_t kMostConnections = 64;
constexpr Nanos kSocketCheckPeriod = 250 * kMillisecond;

}  // namespace

TriggerRelay::TriggerRelay(std::string directory)
    : directory_(std::move(directory)), path_(directory_ + '/' + ring::kTriggerSocket) {
  listen();
  if (!socket_) log::warn("cannot listen on " + path_ + ", so 'rdmascope trigger' will fail: " + errno_text(errno));
}

TriggerRelay::~TriggerRelay() {
  if (socket_ && ring::id_of(path_) == file_) ::unlink(path_.c_str());
}

void TriggerRelay::listen() {
  socket_ = listen_as_relay(directory_);
  if (socket_) file_ = ring::id_of(path_);
}

void TriggerRelay::serve(Nanos timeout) {
  // The engine makes its directory again if someone deletes it.
  if (const Nanos now = monotonic_now(); now >= next_look_) {
    next_look_ = now + kSocketCheckPeriod;
    if (!socket_ || !ring::id_of(path_)) listen();
  }
  std::vector<pollfd> waits{{.fd = socket_.get(), .events = POLLIN}};
  for (const std::list<Fd>* sockets : {&callers_, &recorders_}) {
    for (const Fd& socket : *sockets) waits.push_back({.fd = socket.get(), .events = POLLIN});
  }
  const timespec length = to_timespec(timeout);
  if (::ppoll(waits.data(), waits.size(), &length, nullptr) <= 0) return;

  // A recorder says nothing after its first message, so anything more is its end.
  recorders_.remove_if([](const Fd& socket) { return receive_message(socket).kind != Message::Kind::none; });
  hear_callers();
  if (waits.front().revents != 0) accept_callers();
}

void TriggerRelay::accept_callers() {
  Fd caller(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!caller) {
    // Without a free descriptor the socket stays readable, and the loop would spin.
    if (errno == EMFILE || errno == ENFILE) sleep_for(10 * kMillisecond);
    return;
  }
  if (callers_.size() == kMostConnections) callers_.pop_front();
  callers_.push_back(std::move(caller));
}

void TriggerRelay::hear_callers() {
  for (auto caller = callers_.begin(); caller != callers_.end();) {
    const Message message = receive_message(*caller);
    if (message.kind == Message::Kind::fire) pass_on(*caller, message.text);
    if (message.kind == Message::Kind::listen && recorders_.size() < kMostConnections)
      recorders_.push_back(std::move(*caller));
    caller = message.kind == Message::Kind::none ? std::next(caller) : callers_.erase(caller);
  }
}

void TriggerRelay::pass_on(const Fd& trigger, const std::string& reason) const {
  // One that cannot take it counts too, so that the trigger misses its answer.
  send_message(trigger, Message::Kind::relayed, std::to_string(recorders_.size()));
  for (const Fd& recorder : recorders_) send_message(recorder, Message::Kind::fire, reason, trigger);
}

}  // namespace rdmascope::recorder

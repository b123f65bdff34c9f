#include "apps/recorder/trigger_call.h"

#include <fmt/core.h>
#include <poll.h>

#include <cerrno>
#include <utility>

#include "engine/base/counted.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/nanos.h"
#include "engine/base/text.h"

namespace rdmascope::recorder {
namespace {

constexpr int kAnswerTimeoutMs = 10'000;
/// After a restart of the engine, its recorders take a moment to connect again.
constexpr int kAttempts = 20;
constexpr Nanos kBetweenAttempts = 50 * kMillisecond;

}  // namespace

TriggerCall::TriggerCall(std::string directory, const std::string& reason) : directory_(std::move(directory)) {
  send(reason);
  for (int attempt = 1; recorders_ == 0 && attempt < kAttempts; ++attempt) {
    sleep_for(kBetweenAttempts);
    send(reason);
  }
}

void TriggerCall::send(const std::string& reason) {
  socket_ = connect_to_relay(directory_);
  if (!socket_ && errno == EACCES) {
    throw Error("cannot fire the recorders of " + directory_ +
                ": permission denied; it takes the same group as reading the rings");
  }
  if (!socket_) {
    throw Error("no engine takes triggers in " + directory_ + " (" + errno_text(errno) +
                "); a recorder whose engine has ended can still be fired with SIGUSR1");
  }
  if (!send_message(socket_, Message::Kind::fire, reason) || !hear(kAnswerTimeoutMs)) {
    throw Error("the engine of " + directory_ + " does not answer; SIGUSR1 fires a recorder without it");
  }
}

bool TriggerCall::hear(int timeout_ms) {
  pollfd wait{.fd = socket_.get(), .events = POLLIN};
  if (::poll(&wait, 1, timeout_ms) == 0) return false;
  const Message message = receive_message(socket_);
  switch (message.kind) {
    case Message::Kind::relayed:
      recorders_ = parse_unsigned(message.text).value_or(0);
      break;
    case Message::Kind::taken:
      ++taken_;
      log::info(message.text);
      break;
    case Message::Kind::file:
      files_.push_back(message.text);
      break;
    case Message::Kind::written:
      ++written_;
      break;
    default:
      break;
  }
  return message.kind != Message::Kind::closed;
}

void TriggerCall::await_answers() {
  while (taken_ < recorders_) {
    if (hear(kAnswerTimeoutMs)) continue;
    throw Error(fmt::format("{} of {} of {} did not answer: stopped, or waiting for the disk", recorders_ - taken_,
                            counted(recorders_, "recorder"), directory_));
  }
}

std::vector<std::string> TriggerCall::await_files() {
  while (written_ < recorders_) {
    if (!hear(-1)) throw Error("a recorder of " + directory_ + " ended before it had written the event; see its log");
  }
  return files_;
}

}  // namespace rdmascope::recorder

#include "apps/recorder/trigger_listener.h"

#include <filesystem>
#include <utility>

namespace rdmascope::recorder {
namespace {

constexpr Nanos kReconnectPeriod = 100 * kMillisecond;

}  // namespace

void TriggerRequest::answer_taken(const std::string& words) const {
  send_message(*connection, Message::Kind::taken, words);
}

void TriggerRequest::answer_written(const std::vector<std::string>& paths) const {
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (path != "-") send_message(*connection, Message::Kind::file, std::filesystem::absolute(path, ignored));
  }
  send_message(*connection, Message::Kind::written);
}

TriggerListener::TriggerListener(std::string directory) : directory_(std::move(directory)) { connect(); }

void TriggerListener::connect() {
  relay_ = connect_to_relay(directory_);
  if (relay_) send_message(relay_, Message::Kind::listen);
}

std::optional<TriggerRequest> TriggerListener::next(Nanos monotonic) {
  if (!relay_ && monotonic >= next_attempt_) {
    next_attempt_ = monotonic + kReconnectPeriod;
    connect();
  }
  if (!relay_) return std::nullopt;
  Message message = receive_message(relay_);
  if (message.kind == Message::Kind::closed) relay_ = {};
  if (message.kind != Message::Kind::fire) return std::nullopt;
  return TriggerRequest{std::move(message.text), std::make_shared<Fd>(std::move(message.connection))};
}

}  // namespace rdmascope::recorder

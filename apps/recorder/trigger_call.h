#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "apps/recorder/trigger_socket.h"

namespace rdmascope::recorder {

/// The side of `trigger`: one request to the recorders of one ring directory.
class TriggerCall {
 public:
  /// Sends the request. Throws an Error if no engine takes it.
  TriggerCall(std::string directory, const std::string& reason);

  [[nodiscard]] std::size_t recorders() const noexcept { return recorders_; }
  /// Logs what each recorder is doing about it. Throws an Error if one does not answer within seconds.
  void await_answers();
  /// Waits for as long as the windows last, and returns their files. Throws an Error if a recorder ends before that.
  [[nodiscard]] std::vector<std::string> await_files();

 private:
  void send(const std::string& reason);
  /// False at the end of the connection, or after `timeout_ms` unless that is -1.
  [[nodiscard]] bool hear(int timeout_ms);

  std::string directory_;
  Fd socket_;
  std::size_t recorders_ = 0;
  std::size_t taken_ = 0;
  std::size_t written_ = 0;
  std::vector<std::string> files_;
};

}  // namespace rdmascope::recorder

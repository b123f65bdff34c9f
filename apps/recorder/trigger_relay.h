#pragma once

#include <list>
#include <optional>
#include <string>

#include "apps/recorder/trigger_socket.h"
#include "engine/base/nanos.h"
#include "engine/ring/files.h"

namespace rdmascope::recorder {

/// Passes triggers on to the recorders of a ring directory that this process holds. It waits for none of them.
class TriggerRelay {
 public:
  /// If it cannot listen it only warns, since polling matters more.
  explicit TriggerRelay(std::string directory);
  TriggerRelay(const TriggerRelay&) = delete;
  TriggerRelay& operator=(const TriggerRelay&) = delete;
  ~TriggerRelay();

  /// Deals with what arrives within `timeout`. A signal ends the wait.
  void serve(Nanos timeout);

 private:
  void listen();
  void accept_callers();
  void hear_callers();
  void pass_on(const Fd& trigger, const std::string& reason) const;

  std::string directory_;
  std::string path_;
  Fd socket_;
  std::optional<ring::FileId> file_;
  Nanos next_look_ = 0;
  std::list<Fd> callers_;  ///< They have not yet said what they are.
  std::list<Fd> recorders_;
};

}  // namespace rdmascope::recorder

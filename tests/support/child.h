#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>

namespace rdmascope {

/// A forked process. It is killed with this object, or with its parent.
class Child {
 public:
  /// It exits with 0 if `body` returns true.
  explicit Child(const std::function<bool()>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool has_ended() const;
  void suspend() const;
  void resume() const;
  /// Each returns the exit status, or minus the signal that ended it.
  int wait();
  int kill(int signal = SIGKILL);

 private:
  pid_t pid_;
  bool ended_ = false;
};

}  // namespace rdmascope

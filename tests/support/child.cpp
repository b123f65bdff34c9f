#include "tests/support/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "engine/base/error.h"

namespace rdmascope {

Child::Child(const std::function<bool()>& body) : pid_(::fork()) {
  if (pid_ < 0) throw Error("cannot fork");
  if (pid_ > 0) return;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  bool passed = false;
  try {
    passed = body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "the child failed: %s\n", error.what());
  }
  ::_exit(passed ? 0 : 1);
}

Child::~Child() {
  if (!ended_) kill();
}

bool Child::has_ended() const {
  siginfo_t info{};
  return ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void Child::suspend() const {
  ::kill(pid_, SIGSTOP);
  ::waitpid(pid_, nullptr, WUNTRACED);
}

void Child::resume() const { ::kill(pid_, SIGCONT); }

int Child::wait() {
  int status = 0;
  ended_ = ::waitpid(pid_, &status, 0) == pid_;
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int Child::kill(int signal) {
  ::kill(pid_, signal);
  return wait();
}

}  // namespace rdmascope

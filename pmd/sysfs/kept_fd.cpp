#include "pmd/sysfs/kept_fd.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/select.h>

#include <algorithm>
#include <atomic>

#include "engine/base/fd_limit.h"

namespace rdmascope::pmd::sysfs {
namespace {

constexpr rlim_t kEnough = 1 << 20;
constexpr long kReserved = 64;

std::atomic<long> budget = 0;
std::atomic<long> kept = 0;
std::atomic<bool> room_above_select = false;

}  // namespace

void KeptFd::set_budget() {
  raise_descriptor_limit();
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  const auto allowed = static_cast<long>(std::min(limit.rlim_cur, kEnough));
  room_above_select = allowed >= 2 * FD_SETSIZE;
  budget = std::max(allowed / 2 - kReserved, allowed - 2 * FD_SETSIZE);
}

KeptFd::KeptFd(Fd fd) noexcept {
  if (!fd || kept >= budget) return;
  // Half of the numbers that select() can watch are left to the libraries that use it.
  if (room_above_select && fd.get() >= FD_SETSIZE / 2 && fd.get() < FD_SETSIZE) {
    fd = Fd(::fcntl(fd.get(), F_DUPFD_CLOEXEC, FD_SETSIZE));
  }
  fd_ = std::move(fd);
  if (fd_) ++kept;
}

KeptFd::~KeptFd() {
  if (fd_) --kept;
}

}  // namespace rdmascope::pmd::sysfs

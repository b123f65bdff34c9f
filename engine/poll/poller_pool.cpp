#include "engine/poll/poller_pool.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "engine/base/log.h"
#include "engine/base/thread.h"
#include "engine/poll/eal.h"

namespace rdmascope::poll {
namespace {

std::vector<unsigned> ids_of(const std::vector<plan::Cpu>& cpus) {
  std::vector<unsigned> ids;
  for (const plan::Cpu& cpu : cpus) ids.push_back(cpu.id);
  return ids;
}

void pin_to(unsigned cpu) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET(cpu, &cpus);
  if (::sched_setaffinity(0, sizeof cpus, &cpus) == 0) return;
  log::warn("cannot pin a poller to CPU " + std::to_string(cpu) + ": " + errno_text(errno));
}

}  // namespace

PollerPool::PollerPool(const std::vector<unsigned>& cores, std::shared_ptr<const Clock> clock, bool telemetry)
    : PollerPool(plan::usable_cpus(cores), !cores.empty(), std::move(clock), telemetry) {}

PollerPool::PollerPool(std::vector<plan::Cpu> cpus, bool named, std::shared_ptr<const Clock> clock, bool telemetry)
    : clock_(std::move(clock)),
      cpu_ids_(ids_of(cpus)),
      telemetry_(telemetry),
      placement_(std::move(cpus), named, [this](unsigned cpu) { return claim(cpu); }) {
  if (telemetry_) eal::start(cpu_ids_, true);
}

/// Two engines would otherwise both spin on the highest CPU. An abstract socket's name is the claim: it needs no file
/// or privilege, nobody can connect to it, and it ends with the process.
bool PollerPool::claim(unsigned cpu) {
  if (claims_.contains(cpu)) return true;
  sockaddr_un address{.sun_family = AF_UNIX};
  ("rdmascope/cpu" + std::to_string(cpu)).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return errno != EADDRINUSE;
  claims_.emplace(cpu, std::move(socket));
  return true;
}

std::shared_ptr<Poller> PollerPool::start_poller(Poller::Kind kind, unsigned cpu, const std::string& name) {
  auto poller = std::make_shared<Poller>(clock_, kind);
  if (kind == Poller::Kind::lcore) {
    eal::start(cpu_ids_, telemetry_);
    if (eal::launch(cpu, [poller] { poller->run(); })) return poller;
  }
  spawn(name, [poller, cpu] {
    pin_to(cpu);
    poller->run();
  });
  return poller;
}

std::shared_ptr<Poller> PollerPool::join_lcore(unsigned cpu, const std::string& name) {
  if (!lcores_.contains(cpu)) lcores_.emplace(cpu, Lcore{start_poller(Poller::Kind::lcore, cpu, name)});
  Lcore& lcore = lcores_.at(cpu);
  ++lcore.slots;
  return lcore.poller;
}

std::shared_ptr<PollerPool::Slot> PollerPool::assign(const plan::Placement::Work& work, const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const unsigned cpu = placement_.place(work);
  try {
    auto poller = work.lcore ? join_lcore(cpu, name) : start_poller(Poller::Kind::thread, cpu, name);
    return std::make_shared<Slot>(*this, std::move(poller), cpu, work);
  } catch (const Error&) {
    placement_.release(cpu, work);  // Or every retry would make the CPU look busier.
    throw;
  }
}

PollerPool::Slot::~Slot() {
  const std::scoped_lock lock(pool_.mutex_);
  pool_.placement_.release(cpu_, work_);
  if (work_.lcore) {
    if (--pool_.lcores_[cpu_].slots != 0) return;
    pool_.lcores_.erase(cpu_);
    pool_.claims_.erase(cpu_);
  }
  poller_->stop();
}

}  // namespace rdmascope::poll

// A sweep of 64 switch ports on ibsim: the MAD source against one libibmad call after another.
#include <infiniband/mad.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "bench/rounds.h"
#include "engine/base/text.h"
#include "pmd/mad/mad.h"

namespace rdmascope {
namespace {

constexpr int kPortsOfASwitch = 32;
constexpr int kSweeps = 3;

struct Round {
  double sweep_ns = 0;
  std::uint64_t symbol_errors = 0;  ///< Over all ports. The lab gives each port of one switch its own number.
  int ports_with_traffic = 0;

  [[nodiscard]] bool right() const {
    return symbol_errors == kPortsOfASwitch * (kPortsOfASwitch + 1) / 2 && ports_with_traffic > 0;
  }
};

class PipelinedSweeper {
 public:
  explicit PipelinedSweeper(const std::vector<std::string>& lids) {
    pmd::Options options{.sources = {"mad"}};
    for (const std::string& lid : lids) options.lids.push_back(lid + ":1-" + std::to_string(kPortsOfASwitch));
    const auto discovery = pmd::mad::make_discovery(options);
    for (const Offer& offer :
         pmd::mad::make_source(options)->survey(discovery->describe(discovery->scan().at(0))).offers) {
      const std::size_t size = offer.counters.size();
      ports_.push_back({offer.open(offer.counters), offer.counters, std::vector<std::uint64_t>(size),
                        std::vector<std::uint8_t>(size)});
    }
  }

  Round run() {
    Round round{.sweep_ns = bench::time_each(kSweeps, [&] { sweep(); })};
    for (const PortState& port : ports_) {
      if (port.outcome != Outcome::complete) return {};
      for (std::size_t i = 0; i < port.raw.size(); ++i) {
        if (port.counters[i].name == "symbol_error") round.symbol_errors += port.raw[i];
        if (port.counters[i].name == "port_rcv_data" && port.raw[i] != 0) ++round.ports_with_traffic;
      }
    }
    return ports_.size() == 2 * kPortsOfASwitch ? round : Round{};
  }

 private:
  struct PortState {
    std::unique_ptr<Driver> driver;
    std::vector<Counter> counters;
    std::vector<std::uint64_t> raw;
    std::vector<std::uint8_t> errors;
    Outcome outcome = Outcome::queued;

    [[nodiscard]] bool waiting() const { return outcome == Outcome::queued || outcome == Outcome::pending; }
  };

  void sweep() {
    for (PortState& port : ports_) port.outcome = Outcome::queued;
    while (true) {
      Driver* waiting = nullptr;
      for (PortState& port : ports_) {
        if (port.waiting()) port.outcome = port.driver->read(port.raw, port.errors).outcome;
        if (port.waiting()) waiting = port.driver.get();
      }
      if (waiting == nullptr) return;
      waiting->wait(monotonic_now() + kSecond);
    }
  }

  std::vector<PortState> ports_;
};

Round sweep_serially(const ibmad_port* local, const std::vector<std::string>& lids) {
  Round round;
  for (const std::string& lid : lids) {
    ib_portid_t node{.lid = static_cast<int>(parse_unsigned(lid).value_or(0))};
    for (int port = 1; port <= kPortsOfASwitch; ++port) {
      std::array<std::uint8_t, IB_MAD_SIZE> narrow{};
      std::array<std::uint8_t, IB_MAD_SIZE> wide{};
      if (::pma_query_via(narrow.data(), &node, port, 0, IB_GSI_PORT_COUNTERS, local) == nullptr ||
          ::pma_query_via(wide.data(), &node, port, 0, IB_GSI_PORT_COUNTERS_EXT, local) == nullptr) {
        return {};
      }
      round.symbol_errors += ::mad_get_field(narrow.data(), 0, IB_PC_ERR_SYM_F);
      if (::mad_get_field64(wide.data(), 0, IB_PC_EXT_RCV_BYTES_F) != 0) ++round.ports_with_traffic;
    }
  }
  return round;
}

/// ibsim serves one open port a process, so the baseline runs in a child, a round for each byte that it is sent.
[[noreturn]] void serve_serial_rounds(int socket, const std::vector<std::string>& lids) {
  int management_class = IB_PERFORMANCE_CLASS;
  const ibmad_port* local = ::mad_rpc_open_port(nullptr, 0, &management_class, 1);
  for (char go = 0; local != nullptr && ::recv(socket, &go, 1, 0) == 1;) {
    Round round;
    const double sweep_ns = bench::time_each(kSweeps, [&] { round = sweep_serially(local, lids); });
    round.sweep_ns = sweep_ns;
    ::send(socket, &round, sizeof round, MSG_NOSIGNAL);
  }
  std::exit(0);
}

void mad_sweep(benchmark::State& state, const std::vector<std::string>& lids, int serial) {
  PipelinedSweeper sweeper(lids);
  const auto checked = [&](const Round& round) {
    if (!round.right()) state.SkipWithError("a sweep did not return the fabric's counters");
    return round.sweep_ns;
  };
  const auto serial_round = [&] {
    Round round;
    if (::send(serial, "g", 1, MSG_NOSIGNAL) == 1) ::recv(serial, &round, sizeof round, MSG_WAITALL);
    return checked(round);
  };
  bench::compare(state, [&] { return checked(sweeper.run()); }, {{"mad_sweep_vs_serial", serial_round}});
}

}  // namespace
}  // namespace rdmascope

int main(int argc, char** argv) {
  using namespace rdmascope;
  const char* switches = std::getenv("SWITCH_LIDS");
  if (switches == nullptr) {  // Starts again, inside the lab.
    std::vector<const char*> command{"/usr/bin/python3", FABRIC_SCRIPT, ::realpath("/proc/self/exe", nullptr)};
    command.insert(command.end(), argv + 1, argv + argc + 1);
    ::execv(command[0], const_cast<char**>(command.data()));
    std::perror(command[0]);
    return 1;
  }

  const std::vector<std::string> lids = split(switches, ',');
  std::array<int, 2> sockets{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) != 0) return 1;
  const pid_t child = ::fork();
  ::close(sockets[child == 0 ? 0 : 1]);
  if (child == 0) serve_serial_rounds(sockets[1], lids);

  benchmark::Initialize(&argc, argv);
  benchmark::RegisterBenchmark("mad_sweep", mad_sweep, lids, sockets[0])->Iterations(bench::rounds(200));
  benchmark::RunSpecifiedBenchmarks();
  ::close(sockets[0]);
  ::waitpid(child, nullptr, 0);
  return 0;
}

#pragma once

#include <cstdint>
#include <map>

#include "engine/base/nanos.h"
#include "pmd/netlink/socket.h"

namespace rdmascope::test {

/// The RDMA core's QP list behind send() and recv(), with a clock that each query advances. Like the kernel's, its dump
/// goes by position and fills each datagram during the call before.
struct KernelDouble {
  struct Qp {
    std::uint32_t pid = 0;
    std::uint32_t domain = 1;
    std::uint32_t send_psn = 0;
    std::uint32_t receive_psn = 0;
    std::uint8_t type = 2;   ///< RC.
    std::uint8_t state = 3;  ///< RTS.
    bool fails = false;
    double per_second = 0;  ///< Added to the send PSN.
  };

  KernelDouble();
  ~KernelDouble();
  [[nodiscard]] static pmd::netlink::Socket connect();

  std::map<std::uint32_t, Qp> qps;
  Nanos now = 1000 * kSecond;
  Nanos command_ns = 100 * kMicrosecond;
  std::uint64_t commands = 0;
};

}  // namespace rdmascope::test

#include "pmd/netlink/socket.h"

#include <cstdio>
#include <memory>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::pmd::netlink {
namespace {

// The most that the kernel puts in one datagram of a dump.
constexpr std::size_t kDumpBytes = 32768;

}  // namespace

bool kernel_has_rdma() {
  if (::access("/sys/class/infiniband", F_OK) == 0) return true;
  // A container may hide that folder, but the core's own socket is in the list of every network namespace.
  const std::unique_ptr<FILE, int (*)(FILE*)> sockets(std::fopen("/proc/net/netlink", "re"), std::fclose);
  for (char line[256]; sockets && std::fgets(line, sizeof line, sockets.get()) != nullptr;) {
    const std::vector<std::string> columns = split(line, ' ');
    if (columns.size() > 1 && parse_unsigned(columns[1]) == NETLINK_RDMA) return true;
  }
  return false;
}

Socket::Socket() : fd_(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_RDMA)) {
  // Once connected, it takes messages from the kernel alone.
  const sockaddr_nl kernel{.nl_family = AF_NETLINK};
  if (!fd_ || ::connect(fd_.get(), reinterpret_cast<const sockaddr*>(&kernel), sizeof kernel) != 0) {
    throw Error("cannot open an RDMA netlink socket: " + errno_text(errno) + "; a sandbox must allow AF_NETLINK");
  }
}

Reply Socket::ask(Request request) {
  Reply reply{.error = send(request)};
  std::vector<std::byte> buffer(kDumpBytes);
  while (reply.error == 0) {
    std::span<std::byte> datagram = buffer;
    reply.error = receive(datagram);
    if (reply.error == 0 && reply.add(datagram, seq_)) break;
  }
  return reply;
}

}  // namespace rdmascope::pmd::netlink

#include "tests/unit/owners/kernel_double.h"

#include <fcntl.h>

#include <cstring>
#include <iterator>
#include <optional>

namespace rdmascope::test {
namespace {

using pmd::netlink::Attributes;
constexpr std::size_t kDatagramBytes = 3776;

struct Connection {
  std::vector<char> datagram;
  std::uint32_t seq = 0;
  std::optional<std::size_t> dump_position;
};

KernelDouble* kernel = nullptr;
std::map<int, Connection> connections;

nlmsghdr* begin_message(Connection& connection, std::uint16_t type, std::uint16_t flags) {
  connection.datagram.assign(2 * kDatagramBytes, 0);
  nlmsghdr* message = mnl_nlmsg_put_header(connection.datagram.data());
  message->nlmsg_type = type;
  message->nlmsg_flags = flags;
  message->nlmsg_seq = connection.seq;
  return message;
}

void end_with(Connection& connection, std::uint16_t type, int error) {
  const int status = -error;
  std::memcpy(mnl_nlmsg_put_extra_header(begin_message(connection, type, 0), sizeof(nlmsgerr)), &status, sizeof status);
  connection.dump_position.reset();
}

bool query(nlmsghdr* message, std::uint32_t number, const KernelDouble::Qp& qp) {
  ++kernel->commands;
  kernel->now += kernel->command_ns;
  const auto sent = static_cast<std::uint64_t>(qp.per_second * to_seconds(kernel->now));
  for (const auto& [type, value] : {std::pair<int, std::uint32_t>{RDMA_NLDEV_ATTR_PORT_INDEX, 1},
                                    {RDMA_NLDEV_ATTR_RES_LQPN, number},
                                    {RDMA_NLDEV_ATTR_RES_PDN, qp.domain},
                                    {RDMA_NLDEV_ATTR_RES_PID, qp.pid},
                                    {RDMA_NLDEV_ATTR_RES_RQPN, 7},
                                    {RDMA_NLDEV_ATTR_RES_RQ_PSN, qp.receive_psn & 0xffffff},
                                    {RDMA_NLDEV_ATTR_RES_SQ_PSN, (qp.send_psn + sent) & 0xffffff}}) {
    mnl_attr_put_u32(message, type, value);
  }
  mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_TYPE, qp.type);
  mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_RES_STATE, qp.state);
  return !qp.fails;
}

void dump_some(Connection& connection) {
  if (*connection.dump_position >= kernel->qps.size()) return end_with(connection, NLMSG_DONE, 0);
  nlmsghdr* message = begin_message(connection, NLMSG_MIN_TYPE, NLM_F_MULTI);
  nlattr* table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_QP);
  auto qp = std::next(kernel->qps.begin(), static_cast<std::ptrdiff_t>(*connection.dump_position));
  for (; qp != kernel->qps.end() && message->nlmsg_len < kDatagramBytes; ++qp, ++*connection.dump_position) {
    nlattr* entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
    if (!query(message, qp->first, qp->second)) return end_with(connection, NLMSG_DONE, EIO);
    mnl_attr_nest_end(message, entry);
  }
  mnl_attr_nest_end(message, table);
}

void answer(Connection& connection, const nlmsghdr& request, Attributes attributes) {
  connection.seq = request.nlmsg_seq;
  nlmsghdr* message = begin_message(connection, NLMSG_MIN_TYPE, 0);
  if ((request.nlmsg_flags & NLM_F_DUMP) != 0) {
    connection.dump_position = 0;
    dump_some(connection);
  } else if (RDMA_NL_GET_OP(request.nlmsg_type) == RDMA_NLDEV_CMD_RES_GET) {
    nlattr* table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_SUMMARY);
    nlattr* entry = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);
    mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME, "qp");
    mnl_attr_put_u64(message, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR, kernel->qps.size());
    mnl_attr_nest_end(message, entry);
    mnl_attr_nest_end(message, table);
  } else {
    const auto qp = kernel->qps.find(attributes.number<std::uint32_t>(RDMA_NLDEV_ATTR_RES_LQPN).value_or(0));
    if (qp == kernel->qps.end()) return end_with(connection, NLMSG_ERROR, ENOENT);
    if (!query(message, qp->first, qp->second)) end_with(connection, NLMSG_ERROR, EIO);
  }
}

}  // namespace

KernelDouble::KernelDouble() { kernel = this; }
KernelDouble::~KernelDouble() { kernel = nullptr; }

pmd::netlink::Socket KernelDouble::connect() {
  Fd fd(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  connections[fd.get()] = {};
  return pmd::netlink::Socket(std::move(fd));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t send(int fd, const void* bytes, std::size_t size, int /*flags*/) {
  const std::span request(static_cast<const std::byte*>(bytes), size);
  answer(connections.at(fd), *static_cast<const nlmsghdr*>(bytes), Attributes(request.subspan(sizeof(nlmsghdr))));
  return static_cast<ssize_t>(size);
}

extern "C" ssize_t recv(int fd, void* buffer, std::size_t room, int /*flags*/) {
  Connection& connection = connections.at(fd);
  const std::size_t size = reinterpret_cast<const nlmsghdr*>(connection.datagram.data())->nlmsg_len;
  std::memcpy(buffer, connection.datagram.data(), std::min(size, room));
  if (connection.dump_position) dump_some(connection);
  return static_cast<ssize_t>(size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace rdmascope::test

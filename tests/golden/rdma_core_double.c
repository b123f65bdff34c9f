/* Preloaded, it stands for an RDMA core whose one port, mlx5_0/1, has one optional counter. */
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int ends[2] = {-1, -1}; /* The program's and the kernel's. */

int access(const char* name, int type) {
  return strcmp(name, "/sys/class/infiniband") == 0 ? 0 : (int)syscall(SYS_faccessat, AT_FDCWD, name, type);
}

int socket(int domain, int type, int protocol) {
  if (domain != AF_NETLINK || protocol != NETLINK_RDMA) return (int)syscall(SYS_socket, domain, type, protocol);
  return socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 ? ends[0] : -1;
}

int connect(int fd, const struct sockaddr* addr, socklen_t len) {
  return fd == ends[0] ? 0 : (int)syscall(SYS_connect, fd, addr, len);
}

ssize_t send(int fd, const void* buf, size_t n, int flags) {
  if (fd != ends[0]) return sendto(fd, buf, n, flags, NULL, 0);
  const struct nlmsghdr* request = buf;
  _Alignas(struct nlmsghdr) char bytes[256] = {0};
  struct nlmsghdr* reply = mnl_nlmsg_put_header(bytes);
  reply->nlmsg_type = request->nlmsg_type;
  reply->nlmsg_seq = request->nlmsg_seq;
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_DEV_INDEX, 1);
  mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_DEV_NAME, "mlx5_0");
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_PORT_INDEX, 1);
  struct nlattr* table = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
  struct nlattr* entry = mnl_attr_nest_start(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);
  mnl_attr_put_strz(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, "cc_rx_ce_pkts");
  mnl_attr_put_u32(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, 0);
  mnl_attr_put_u8(reply, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC, 1);
  mnl_attr_nest_end(reply, entry);
  mnl_attr_nest_end(reply, table);
  return write(ends[1], reply, reply->nlmsg_len) < 0 ? -1 : (ssize_t)n;
}

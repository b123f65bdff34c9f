#include "pmd/ethtool/query.h"

#include <sys/socket.h>

#include <cerrno>

namespace rdmascope::pmd::ethtool {

Query::Query(int protocol, std::uint16_t type, const void* header, std::size_t header_size)
    : socket_(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol)),
      socket_error_(socket_ ? 0 : errno),
      start_(sizeof(nlmsghdr) + MNL_ALIGN(header_size)) {
  // Once connected, it takes messages from the kernel alone.
  const sockaddr_nl kernel{.nl_family = AF_NETLINK};
  if (socket_ && ::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&kernel), sizeof kernel) != 0) {
    socket_error_ = errno;
  }
  nlmsghdr* message = mnl_nlmsg_put_header(request_.data());
  message->nlmsg_type = type;
  message->nlmsg_flags = NLM_F_REQUEST;
  std::memcpy(mnl_nlmsg_put_extra_header(message, header_size), header, header_size);
}

int Query::ask() noexcept {
  length_ = 0;
  if (socket_error_ != 0) return socket_error_;
  if (::send(socket_.get(), request_.data(), request()->nlmsg_len, 0) < 0) return errno;
  // The reply is queued before send() ends.
  const ssize_t size = ::recv(socket_.get(), reply_.data(), reply_.size(), MSG_DONTWAIT);
  if (size < 0) return errno;
  const auto* message = reinterpret_cast<const nlmsghdr*>(reply_.data());
  // Not mnl_nlmsg_ok(), which compares the length as a signed number.
  if (message->nlmsg_len < start_ || message->nlmsg_len > static_cast<std::size_t>(size)) return EBADMSG;
  if (message->nlmsg_type == NLMSG_ERROR) {
    constexpr int kLargestErrno = 4095;
    const int negated = value_in<int>(std::span(reply_).subspan(sizeof(nlmsghdr))).value_or(0);
    return negated < 0 && negated >= -kLargestErrno ? -negated : EBADMSG;
  }
  length_ = message->nlmsg_len - start_;
  return 0;
}

}  // namespace rdmascope::pmd::ethtool

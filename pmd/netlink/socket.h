#pragma once

#include <sys/socket.h>

#include <cerrno>

#include "engine/base/fd.h"
#include "pmd/netlink/message.h"

namespace rdmascope::pmd::netlink {

/// Whether the kernel's RDMA core is loaded. Opening a socket would load it, and watching changes nothing.
[[nodiscard]] bool kernel_has_rdma();

/// A line to the RDMA core, for one thread at a time.
class Socket {
 public:
  /// Throws an Error if it cannot be opened.
  Socket();
  explicit Socket(Fd fd) noexcept : fd_(std::move(fd)) {}

  /// Returns 0 or an errno. The kernel, and so the device's firmware, does the work inside this call.
  [[nodiscard]] int send(Request& request) noexcept {
    const Bytes bytes = request.numbered(++seq_);
    return ::send(fd_.get(), bytes.data(), bytes.size(), 0) < 0 ? errno : 0;
  }

  /// Shortens `buffer` to the next datagram, or returns an errno. It never waits: a reply is queued before send() ends.
  [[nodiscard]] int receive(std::span<std::byte>& buffer) noexcept {
    const ssize_t size = ::recv(fd_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT | MSG_TRUNC);
    if (size < 0) return errno;
    if (static_cast<std::size_t>(size) > buffer.size()) return EMSGSIZE;
    buffer = buffer.first(static_cast<std::size_t>(size));
    return 0;
  }

  /// The number of the last request.
  [[nodiscard]] std::uint32_t seq() const noexcept { return seq_; }

  [[nodiscard]] Reply ask(Request request);

 private:
  Fd fd_;
  std::uint32_t seq_ = 0;
};

}  // namespace rdmascope::pmd::netlink

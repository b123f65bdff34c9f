#include "apps/recorder/trigger_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "engine/ring/layout.h"
#include "engine/ring/locations.h"

namespace rdmascope::recorder {
namespace {

/// Calls bind or connect. The address goes through /proc, since it has room for only 107 bytes of path.
Fd open_socket(const std::string& directory, int (*attach)(int, const sockaddr*, socklen_t)) {
  const Fd parent(::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!parent) return {};
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = "/proc/self/fd/" + std::to_string(parent.get()) + '/' + ring::kTriggerSocket;
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return socket;
}

/// The parts of a packet that may carry one descriptor.
struct Packet {
  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_LEN(sizeof(int))};

  explicit Packet(std::string& bytes) : data{bytes.data(), bytes.size()} {}
};

}  // namespace

Fd connect_to_relay(const std::string& directory) { return open_socket(directory, ::connect); }

Fd listen_as_relay(const std::string& directory) {
  const std::string path = directory + '/' + ring::kTriggerSocket;
  struct stat found {};
  if (::lstat(path.c_str(), &found) == 0 && S_ISSOCK(found.st_mode)) ::unlink(path.c_str());  // A killed engine's.
  if (::stat((directory + '/' + ring::layout::kEngineFile).c_str(), &found) != 0) return {};
  const bool shared = (found.st_mode & S_IRGRP) != 0;
  Fd socket = open_socket(directory, ::bind);
  if (!socket || (shared && ::chown(path.c_str(), -1, found.st_gid) != 0) ||
      ::chmod(path.c_str(), shared ? 0660 : 0600) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
    return {};
  }
  return socket;
}

bool send_message(const Fd& socket, Message::Kind kind, const std::string& text, const Fd& connection) {
  std::string bytes = static_cast<char>(kind) + text;
  Packet packet(bytes);
  const int passed = connection.get();
  const cmsghdr rights{.cmsg_len = CMSG_LEN(sizeof passed), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(packet.control.data(), &rights, sizeof rights);
  std::memcpy(packet.control.data() + CMSG_LEN(0), &passed, sizeof passed);
  if (!connection) packet.header.msg_controllen = 0;
  return ::sendmsg(socket.get(), &packet.header, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

Message receive_message(const Fd& socket) {
  std::string bytes(PATH_MAX + 1, '\0');
  Packet packet(bytes);
  const ssize_t size = ::recvmsg(socket.get(), &packet.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return {errno == EAGAIN || errno == EINTR ? Message::Kind::none : Message::Kind::closed};
  int passed = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    std::memcpy(&passed, CMSG_DATA(rights), sizeof passed);
  }
  Fd connection(passed);
  if (size == 0) return {Message::Kind::closed};
  return {static_cast<Message::Kind>(bytes[0]), bytes.substr(1, static_cast<std::size_t>(size) - 1),
          std::move(connection)};
}

}  // namespace rdmascope::recorder

#include "apps/serve/connections.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "engine/base/error.h"
#include "engine/base/log.h"

namespace rdmascope::serve {
namespace {

bool try_again() { return errno == EAGAIN || errno == EINTR; }

bool headers_complete(std::string_view request) {
  return request.find("\n\r\n") != std::string_view::npos || request.find("\n\n") != std::string_view::npos;
}

}  // namespace

Connections::Connections(Fd listener, Responder responder)
    : listener_(std::move(listener)), wake_(::eventfd(0, EFD_CLOEXEC)), responder_(std::move(responder)) {
  if (!wake_ || ::listen(listener_.get(), SOMAXCONN) != 0 || ::fcntl(listener_.get(), F_SETFL, O_NONBLOCK) != 0) {
    throw Error("cannot accept connections: " + errno_text(errno));
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

Connections::~Connections() {
  thread_.request_stop();
  ::eventfd_write(wake_.get(), 1);
}

void Connections::run(const std::stop_token& stop) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  ::pthread_setname_np(::pthread_self(), "http");

  std::vector<pollfd> watched;
  while (!stop.stop_requested()) {
    watched.clear();
    for (const Client& client : clients_) {
      watched.push_back({client.socket.get(), client.phase == Phase::writing ? short{POLLOUT} : short{POLLIN}});
    }
    watched.push_back({wake_.get(), POLLIN});
    watched.push_back({listener_.get(), POLLIN});
    ::poll(watched.data(), watched.size(), clients_.empty() ? -1 : 1000);

    for (std::size_t i = 0; i < clients_.size() && !stop.stop_requested(); ++i) {
      Client& client = clients_[i];
      if (watched[i].revents == 0 || client.phase == Phase::done) continue;
      if (client.phase != Phase::writing) receive(client);
      if (client.phase == Phase::writing) send(client);
    }
    const Nanos now = monotonic_now();
    std::erase_if(clients_, [&](const Client& client) { return client.phase == Phase::done || now > client.deadline; });
    // One a round, so that a newcomer's request is read long before a crowd behind it can push it out.
    if (watched.back().revents != 0) admit();
  }
}

void Connections::admit() {
  Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket && (try_again() || errno == ECONNABORTED)) return;

  // Failing for any other reason, it is short of descriptors or memory.
  if (!socket && clients_.empty()) {
    sleep_for(100 * kMillisecond);
    return;
  }
  if (!socket || clients_.size() == kMaxClients) {
    const auto idle = std::ranges::find_if(clients_, [](const Client& one) { return one.phase != Phase::writing; });
    clients_.erase(idle == clients_.end() ? clients_.begin() : idle);
  }
  if (socket) clients_.push_back({.socket = std::move(socket), .deadline = monotonic_now() + kMaxAge});
}

void Connections::receive(Client& client) {
  std::array<char, 4096> bytes;
  const ssize_t count = ::recv(client.socket.get(), bytes.data(), bytes.size(), 0);
  if (count == 0 || (count < 0 && !try_again())) client.phase = Phase::done;
  if (count <= 0 || client.phase == Phase::draining) return;

  client.buffer.append(bytes.data(), count);
  // A request that is too long is passed on unfinished, and refused as such.
  if (!headers_complete(client.buffer) && client.buffer.size() < kMaxRequestBytes) return;
  try {
    client.buffer = responder_(client.buffer);
    client.phase = Phase::writing;
    limit_unsent_bytes();
  } catch (const std::exception& error) {
    log::warn(std::string("cannot answer a request: ") + error.what());
    client.phase = Phase::done;
  }
}

void Connections::send(Client& client) {
  const std::string_view rest = std::string_view(client.buffer).substr(client.sent);
  const ssize_t count = ::send(client.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
  if (count < 0 && !try_again()) client.phase = Phase::done;
  if (count > 0) client.sent += count;
  if (client.sent < client.buffer.size()) return;
  std::string().swap(client.buffer);
  ::shutdown(client.socket.get(), SHUT_WR);
  client.phase = Phase::draining;
}

void Connections::limit_unsent_bytes() {
  std::size_t newer = 0;
  for (auto client = clients_.rbegin(); client != clients_.rend(); ++client) {
    if (client->phase != Phase::writing) continue;
    if (newer > kMaxUnsentBytes) {
      client->phase = Phase::done;
      std::string().swap(client->buffer);
    }
    newer += client->buffer.size();
  }
}

}  // namespace rdmascope::serve

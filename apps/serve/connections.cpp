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

/// Few enough that a newcomer is polled twice before a crowd behind it can push it out.
constexpr std::size_t kAdmittedInARound = Connections::kMaxClients / 4;

bool try_again() { return errno == EAGAIN || errno == EINTR; }

bool headers_complete(std::string_view request) {
  return request.find("\n\r\n") != std::string_view::npos || request.find("\n\n") != std::string_view::npos;
}

}  // namespace

Connections::Connections(Fd listener, Responder responder, Nanos max_age)
    : listener_(std::move(listener)),
      wake_(::eventfd(0, EFD_CLOEXEC)),
      responder_(std::move(responder)),
      max_age_(max_age) {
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
    ::poll(watched.data(), watched.size(), patience_ms());

    const Nanos arrived = monotonic_now();
    for (std::size_t i = 0; i < clients_.size() && !stop.stop_requested(); ++i) {
      Client& client = clients_[i];
      if (watched[i].revents == 0 || client.phase == Phase::done) continue;
      if (client.phase != Phase::writing) receive(client, arrived);
      if (client.phase == Phase::writing) send(client);
    }
    std::erase_if(clients_, [&](const Client& one) { return one.phase == Phase::done || arrived > one.deadline; });
    if (watched.back().revents == 0) continue;
    for (std::size_t admitted = 0; admitted < kAdmittedInARound && admit();) ++admitted;
  }
}

/// Until the oldest client's time is up.
int Connections::patience_ms() const {
  if (clients_.empty()) return -1;
  return static_cast<int>(std::max<Nanos>(clients_.front().deadline - monotonic_now(), 0) / kMillisecond) + 1;
}

bool Connections::admit() {
  Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket) {
    if (clients_.size() == kMaxClients) make_room();
    clients_.push_back({.socket = std::move(socket), .deadline = monotonic_now() + max_age_});
    return true;
  }
  if (try_again() || errno == ECONNABORTED) return false;

  // Failing for any other reason, it is short of descriptors or memory.
  if (clients_.empty()) {
    sleep_for(100 * kMillisecond);
  } else {
    make_room();
  }
  return false;
}

/// Drops an old client, and by preference one that is not being answered. A new one's request may be on its way.
void Connections::make_room() {
  const auto newer_half = clients_.begin() + std::ssize(clients_) / 2;
  const auto idle =
      std::find_if(clients_.begin(), newer_half, [](const Client& one) { return one.phase != Phase::writing; });
  clients_.erase(idle == newer_half ? clients_.begin() : idle);
}

void Connections::receive(Client& client, Nanos arrived) {
  std::array<char, 4096> bytes;
  const ssize_t count = ::recv(client.socket.get(), bytes.data(), bytes.size(), 0);
  if (count == 0 || (count < 0 && !try_again())) client.phase = Phase::done;
  if (count <= 0 || client.phase == Phase::draining) return;

  client.buffer.append(bytes.data(), count);
  // A request that is too long is passed on unfinished, and refused as such.
  if (!headers_complete(client.buffer) && client.buffer.size() < kMaxRequestBytes) return;
  try {
    client.buffer = responder_(client.buffer, arrived);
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

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "engine/base/fd.h"
#include "engine/base/nanos.h"

namespace rdmascope::serve {

/// Moves bytes between an HTTP server and its clients, on one thread that never waits for any of them. With a pool of
/// blocking threads a few idle connections would shut every scraper out, and hold up the exit.
class Connections {
 public:
  static constexpr std::size_t kMaxClients = 256;
  static constexpr std::size_t kMaxRequestBytes = 16 << 10;
  static constexpr std::size_t kMaxUnsentBytes = 64 << 20;
  static constexpr Nanos kMaxAge = 30 * kSecond;

  /// From a request's line and headers to the whole response. Each connection carries one. Requests that waited
  /// together get one `arrived`, on the monotonic clock, however long it takes to answer them.
  using Responder = std::function<std::string(std::string_view request, Nanos arrived)>;

  /// Starts serving `listener`, a bound socket. Throws an Error.
  Connections(Fd listener, Responder responder, Nanos max_age = kMaxAge);
  /// Drops every client.
  ~Connections();

 private:
  /// A socket that is closed with bytes unread is reset, which can cost the client its response. Hence `draining`.
  enum class Phase : std::uint8_t { reading, writing, draining, done };

  struct Client {
    Fd socket;
    Nanos deadline = 0;
    Phase phase = Phase::reading;
    std::string buffer;  ///< The request, and then the response.
    std::size_t sent = 0;
  };

  void run(const std::stop_token& stop);
  [[nodiscard]] int patience_ms() const;
  [[nodiscard]] bool admit();
  void make_room();
  void receive(Client& client, Nanos arrived);
  static void send(Client& client);
  void limit_unsent_bytes();

  Fd listener_;
  Fd wake_;
  Responder responder_;
  Nanos max_age_;
  std::vector<Client> clients_;  ///< The oldest first.
  std::jthread thread_;
};

}  // namespace rdmascope::serve

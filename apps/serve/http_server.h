#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apps/serve/address.h"
#include "engine/base/nanos.h"

namespace rdmascope::serve {

/// Answers GET /metrics and /healthz, from its construction to its end, on a thread of its own that waits for no
/// client.
class HttpServer {
 public:
  struct Pages {
    std::string metrics;
    bool healthy = false;
    std::string health;  ///< In words.
  };
  /// The pages for a request that `arrived` then, or null if none are fresh. Called on the server's thread.
  using Source = std::function<const Pages*(Nanos arrived)>;

  static constexpr Nanos kMaxAge = 30 * kSecond;

  /// Throws an Error if it cannot listen. `max_age`, that of a connection, is in whole seconds.
  HttpServer(Address address, Source source, Nanos max_age = kMaxAge);
  /// Drops every client.
  ~HttpServer();

  /// With the port that the kernel chose, if it was asked to.
  [[nodiscard]] const Address& address() const { return address_; }

 private:
  class Daemon;
  Address address_;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace rdmascope::serve

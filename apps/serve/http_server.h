#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apps/serve/address.h"
#include "engine/base/nanos.h"

namespace rdmascope::serve {

/// Answers GET /metrics and /healthz, from its construction to its end, on a thread of its own.
class HttpServer {
 public:
  struct Pages {
    std::string metrics;
    bool healthy = false;
    std::string health;  ///< In words.
  };
  /// The pages for a request that `arrived` then, or null if none are fresh. Called on the server's thread.
  using Source = std::function<const Pages*(Nanos arrived)>;

  /// Throws an Error if it cannot listen.
  HttpServer(const Address& address, Source source);
  ~HttpServer();

  /// With the port that the kernel chose, if it was asked to.
  [[nodiscard]] const Address& address() const;

 private:
  class Protocol;
  std::unique_ptr<Protocol> protocol_;
};

}  // namespace rdmascope::serve

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "apps/serve/address.h"
#include "engine/base/nanos.h"

namespace rdmascope::serve {

/// Answers GET /metrics, from its construction to its end, on a thread of its own.
class HttpServer {
 public:
  /// The page for a request that `arrived` then, or nothing if none is fresh. Called on the server's thread.
  using Metrics = std::function<std::optional<std::string>(Nanos arrived)>;

  /// Throws an Error if it cannot listen.
  HttpServer(const Address& address, Metrics metrics);
  ~HttpServer();

  /// With the port that the kernel chose, if it was asked to.
  [[nodiscard]] const Address& address() const;

 private:
  class Protocol;
  std::unique_ptr<Protocol> protocol_;
};

}  // namespace rdmascope::serve

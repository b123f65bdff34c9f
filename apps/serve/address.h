#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/base/fd.h"

namespace rdmascope::serve {

struct Address {
  std::string host = "127.0.0.1";
  std::uint16_t port = 14791;  ///< 0 lets the kernel choose.

  /// As it is typed, and as it stands in a URL.
  [[nodiscard]] std::string text() const;
};

/// "HOST:PORT", with an IPv6 address in brackets. Throws a UsageError.
[[nodiscard]] Address parse_address(std::string_view text);

/// A listening socket. A port of 0 in `address` becomes the one that the kernel chose. Throws an Error.
[[nodiscard]] Fd listen_on(Address& address);

}  // namespace rdmascope::serve

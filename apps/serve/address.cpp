#include "apps/serve/address.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::serve {

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Address parse_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const auto port = parse_unsigned(text.substr(colon + 1));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  if (!port || *port > UINT16_MAX || (!bracketed && host.find(':') != std::string_view::npos)) {
    throw UsageError(fmt::format("'{}' is not HOST:PORT with a port up to 65535, as in {} or [::1]:{}", printable(text),
                                 Address{}.text(), Address{}.port));
  }
  // Other exporters take a missing host for every interface. Opening a port to the network should be spelt out.
  if (host.empty()) {
    throw UsageError(fmt::format("'{0}' names no host: use 127.0.0.1:{1} for this host only, or 0.0.0.0:{1} for all",
                                 printable(text), *port));
  }
  return {.host = std::string(host), .port = static_cast<std::uint16_t>(*port)};
}

}  // namespace rdmascope::serve

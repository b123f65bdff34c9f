#include "apps/serve/address.h"

#include <fmt/core.h>
#include <netdb.h>

#include <cerrno>
#include <memory>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::serve {
namespace {

std::string bind_failure(int error) {
  switch (error) {
    case EADDRINUSE:
      return "another program listens there; stop it, or choose another port with --listen";
    case EACCES:
      return "ports below 1024 need CAP_NET_BIND_SERVICE; choose a higher one with --listen";
    case EADDRNOTAVAIL:
      return "this host has no such address; name one of its own with --listen";
    default:
      return "the host is unknown or cannot be used; name one of this host's addresses with --listen";
  }
}

}  // namespace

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

Fd listen_on(Address& address) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found) != 0) found = nullptr;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  int error = 0;
  for (; found != nullptr && error != EADDRINUSE; found = found->ai_next) {
    Fd socket(::socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int on = 1;
    const int off = 0;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (found->ai_family == AF_INET6) ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) == 0 && ::listen(socket.get(), SOMAXCONN) == 0) {
      sockaddr_in6 bound{};  // IPv4 has its port in the same place.
      socklen_t length = sizeof bound;
      ::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &length);
      address.port = ntohs(bound.sin6_port);
      return socket;
    }
    error = errno;
  }
  throw Error("cannot listen on " + printable(address.text()) + ": " + bind_failure(error));
}

}  // namespace rdmascope::serve

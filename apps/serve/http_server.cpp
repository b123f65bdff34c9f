#include "apps/serve/http_server.h"

#include <httplib.h>

#include <optional>

#include "apps/serve/connections.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::serve {
namespace {

constexpr const char* kIndexPage =
    "<!doctype html><title>rdmascope</title><h1>rdmascope</h1><p><a href=\"metrics\">Metrics</a>"
    "<p><a href=\"healthz\">Health</a>\n";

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

/// Takes away what would let a short request cost far more than a scrape: repeated ranges, and Brotli, which the
/// library runs at its slowest setting.
void simplify(httplib::Request& request) {
  request.ranges.clear();
  const bool gzip = request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
  request.headers.erase("Accept-Encoding");
  if (gzip) request.set_header("Accept-Encoding", "gzip");
}

}  // namespace

/// The library parses requests and writes responses, both in memory.
class HttpServer::Protocol : public httplib::Server {
 public:
  Protocol(Address wanted, Source source) : address(std::move(wanted)), source_(std::move(source)) {
    // Before routing, so that no request's body is ever read.
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      route(request, response);
      return HandlerResponse::Handled;
    });
    connections_.emplace(bind(), [this](std::string_view request, Nanos arrived) { return respond(request, arrived); });
  }

  Address address;

 private:
  Fd bind() {
    // The default is SO_REUSEPORT, under which a second server would silently take half of the scrapes.
    set_socket_options([](int socket) {
      const int on = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    errno = 0;
    int port = address.port;
    if (port == 0) {
      port = bind_to_any_port(address.host);
    } else if (!bind_to_port(address.host, port)) {
      port = -1;
    }
    if (port < 0) {
      const std::string cause = bind_failure(errno);
      throw Error("cannot listen on " + printable(address.text()) + ": " + cause);
    }
    address.port = port;
    return Fd(svr_sock_.exchange(INVALID_SOCKET));
  }

  std::string respond(std::string_view request, Nanos arrived) {
    arrived_ = arrived;
    httplib::detail::BufferStream stream;
    stream.write(request.data(), request.size());
    process(*this, stream);
    return stream.get_buffer().substr(request.size());
  }

  /// Later versions of the library also take the addresses of both ends, which nothing here uses.
  static void process(auto& server, httplib::Stream& stream) {
    constexpr bool kClose = true;
    bool closed = false;
    if constexpr (requires { server.process_request(stream, kClose, closed, simplify); }) {
      server.process_request(stream, kClose, closed, simplify);
    } else {
      server.process_request(stream, "", 0, "", 0, kClose, closed, simplify);
    }
  }

  void route(const httplib::Request& request, httplib::Response& response) const {
    const auto reply = [&response](int status, const std::string& body, const char* type = "text/plain") {
      response.status = status;
      response.set_content(body, type);
    };
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", "GET, HEAD");
      reply(405, "Only GET and HEAD are served.\n");
    } else if (request.path == "/") {
      reply(200, kIndexPage, "text/html");
    } else if (request.path != "/metrics" && request.path != "/healthz") {
      reply(404, "The metrics are at /metrics, and the health at /healthz.\n");
    } else if (const Pages* pages = source_(arrived_); pages == nullptr) {
      reply(503, "The rings are not being read at the moment.\n");
    } else if (request.path == "/metrics") {
      reply(200, pages->metrics, "text/plain; version=0.0.4; charset=utf-8");
    } else {
      reply(pages->healthy ? 200 : 503, pages->health);
    }
  }

  Source source_;
  Nanos arrived_ = 0;  ///< Of the request that is being answered.
  std::optional<Connections> connections_;
};

HttpServer::HttpServer(const Address& address, Source source)
    : protocol_(std::make_unique<Protocol>(address, std::move(source))) {}

HttpServer::~HttpServer() = default;

const Address& HttpServer::address() const { return protocol_->address; }

}  // namespace rdmascope::serve

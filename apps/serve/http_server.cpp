#include "apps/serve/http_server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <zlib.h>

#include <algorithm>
#include <csignal>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/log.h"

namespace rdmascope::serve {
namespace {

constexpr std::size_t kMostClients = 256;
constexpr std::size_t kMostUnsentBytes = 64 << 20;
/// For a request, and the library's notes on it.
constexpr std::size_t kClientMemory = 32 << 10;

constexpr std::string_view kIndexPage =
    "<!doctype html><title>rdmascope</title><h1>rdmascope</h1><p><a href=\"metrics\">Metrics</a>"
    "<p><a href=\"healthz\">Health</a>\n";

struct Reply {
  unsigned status = 0;
  std::string_view body;
  const char* type = "text/plain";
};

std::string gzipped(std::string_view text) {
  constexpr int kGzipFormat = MAX_WBITS + 16;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(text.data())),
                  .avail_in = static_cast<uInt>(text.size())};
  std::string packed(::deflateBound(nullptr, text.size()) + 32, '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  ::deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipFormat, 8, Z_DEFAULT_STRATEGY);
  const int status = ::deflate(&stream, Z_FINISH);
  ::deflateEnd(&stream);
  if (status != Z_STREAM_END) throw Error("zlib is out of memory");
  packed.resize(stream.total_out);
  return packed;
}

int socket_of(MHD_Connection* connection) {
  return ::MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/// When the request reached the kernel. It may have waited since, while others were answered.
Nanos arrival_at(int socket) {
  tcp_info info{};
  socklen_t length = sizeof info;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &length);
  return monotonic_now() - info.tcpi_last_data_recv * kMillisecond;
}

}  // namespace

/// libmicrohttpd serves every client on one thread, which alone calls the private functions.
class HttpServer::Daemon {
 public:
  Daemon(const Fd& listener, Source source, Nanos max_age) : source_(std::move(source)), max_age_(max_age) {
    // The library's thread inherits the mask, and signals are for the main thread.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &before);
    daemon_ = ::MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, on_request, this,  //
                                 MHD_OPTION_LISTEN_SOCKET, ::fcntl(listener.get(), F_DUPFD_CLOEXEC, 0),              //
                                 MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,                                  //
                                 MHD_OPTION_CONNECTION_MEMORY_LIMIT, kClientMemory,                                  //
                                 MHD_OPTION_CONNECTION_TIMEOUT, static_cast<unsigned>(max_age / kSecond),            //
                                 MHD_OPTION_END);
    const int error = errno;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (daemon_ == nullptr) throw Error("cannot accept connections: " + errno_text(error));
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { ::MHD_stop_daemon(daemon_); }

 private:
  struct Client {
    int socket = -1;
    Nanos connected = 0;
    std::size_t answer_bytes = 0;
  };

  static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode event) {
    Daemon& daemon = *static_cast<Daemon*>(self);
    const int socket = socket_of(connection);
    std::erase_if(daemon.clients_, [&](const Client& client) { return client.socket == socket; });
    if (event == MHD_CONNECTION_NOTIFY_STARTED) daemon.admit(socket);
  }

  /// Answers at the first call, so that no request's body is read.
  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* /*body*/, std::size_t* /*body_size*/,
                               void** /*context*/) try {
    Daemon& daemon = *static_cast<Daemon*>(self);
    return daemon.send(connection, daemon.route(method, path, arrival_at(socket_of(connection))));
  } catch (const std::exception& error) {
    log::warn(std::string("cannot answer a request: ") + error.what());
    return MHD_NO;
  }

  [[nodiscard]] Reply route(std::string_view method, std::string_view path, Nanos arrived) const {
    if (method != "GET" && method != "HEAD") return {405, "Only GET and HEAD are served.\n"};
    if (path == "/") return {200, kIndexPage, "text/html"};
    if (path != "/metrics" && path != "/healthz") {
      return {404, "The metrics are at /metrics, and the health at /healthz.\n"};
    }
    const Pages* pages = source_(arrived);
    if (pages == nullptr) return {503, "The rings are not being read at the moment.\n"};
    if (path == "/metrics") return {200, pages->metrics, "text/plain; version=0.0.4; charset=utf-8"};
    return {pages->healthy ? 200U : 503U, pages->health};
  }

  MHD_Result send(MHD_Connection* connection, const Reply& reply) {
    const char* accepted = ::MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept-Encoding");
    const bool gzip = accepted != nullptr && std::string_view(accepted).find("gzip") != std::string_view::npos;
    std::string body = gzip ? gzipped(reply.body) : std::string(reply.body);
    MHD_Response* response = ::MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) return MHD_NO;
    ::MHD_add_response_header(response, "Content-Type", reply.type);
    ::MHD_add_response_header(response, "Connection", "close");
    if (gzip) ::MHD_add_response_header(response, "Content-Encoding", "gzip");
    if (reply.status == 405) ::MHD_add_response_header(response, "Allow", "GET, HEAD");
    const MHD_Result queued = ::MHD_queue_response(connection, reply.status, response);
    ::MHD_destroy_response(response);
    limit_unsent_bytes(socket_of(connection), body.size());
    return queued;
  }

  /// At its own limit the library stops accepting, so that idle clients could shut every scraper out. Old clients are
  /// dropped before that, and by preference those that are not being answered. A new one's request may be on its way.
  void admit(int socket) {
    const Nanos now = monotonic_now();
    while (!clients_.empty() && now - clients_.front().connected > max_age_) drop(clients_.begin());
    if (clients_.size() == kMostClients) {
      const auto newer_half = clients_.begin() + kMostClients / 2;
      const auto idle = std::ranges::find(clients_.begin(), newer_half, 0U, &Client::answer_bytes);
      drop(idle == newer_half ? clients_.begin() : idle);
    }
    clients_.push_back({.socket = socket, .connected = now});
  }

  void limit_unsent_bytes(int answered, std::size_t bytes) {
    std::size_t newer = 0;
    for (auto client = clients_.end(); client != clients_.begin();) {
      if ((--client)->socket == answered) client->answer_bytes = bytes;
      const std::size_t own = client->answer_bytes;
      if (own != 0 && newer > kMostUnsentBytes) client = drop(client);
      newer += own;
    }
  }

  /// The library sees the connection end, and closes it.
  std::vector<Client>::iterator drop(std::vector<Client>::iterator client) {
    ::shutdown(client->socket, SHUT_RDWR);
    return clients_.erase(client);
  }

  Source source_;
  Nanos max_age_;
  std::vector<Client> clients_;  ///< The oldest first.
  MHD_Daemon* daemon_ = nullptr;
};

HttpServer::HttpServer(Address address, Source source, Nanos max_age)
    : address_(std::move(address)),
      daemon_(std::make_unique<Daemon>(listen_on(address_), std::move(source), max_age)) {}

HttpServer::~HttpServer() = default;

}  // namespace rdmascope::serve

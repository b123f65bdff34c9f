#include "apps/serve/http_server.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "engine/base/fd_limit.h"

namespace rdmascope::serve {
namespace {

constexpr std::size_t kMiB = 1 << 20;

/// A server on loopback whose metrics are as long as the test says.
class Server : public ::testing::Test {
 protected:
  void start(Nanos max_age = 3600 * kSecond) {
    raise_descriptor_limit();
    const auto source = [this](Nanos arrived) {
      held_.wait(true);
      last_arrival_ = arrived;
      pages_.metrics.assign(bytes_, 'x');
      return &pages_;
    };
    server_.emplace(Address{.port = 0}, source, max_age);
    address_.sin_port = htons(server_->address().port);
  }

  [[nodiscard]] Fd connect() const {
    Fd client(::socket(AF_INET, SOCK_STREAM, 0));
    const timeval patience{.tv_sec = 60};
    ::setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    // Small segments and a small window, so that the kernel takes little of an answer that is not read.
    const int small = 1024;
    ::setsockopt(client.get(), SOL_SOCKET, SO_RCVBUF, &small, sizeof small);
    ::setsockopt(client.get(), IPPROTO_TCP, TCP_MAXSEG, &small, sizeof small);
    EXPECT_EQ(::connect(client.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_), 0);
    return client;
  }

  Fd ask(Fd client, std::size_t bytes) {
    bytes_ = bytes;
    const std::string_view request = "GET /metrics HTTP/1.0\r\n\r\n";
    ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL);
    return client;
  }

  /// A client whose answer has begun, and which takes none of it.
  [[nodiscard]] Fd stuck(std::size_t bytes) {
    Fd client = ask(connect(), bytes);
    char first = 0;
    EXPECT_EQ(::recv(client.get(), &first, 1, MSG_PEEK), 1);
    return client;
  }

  /// How many bytes of the metrics come before the server ends the connection.
  static std::size_t drain(const Fd& client) {
    std::array<char, 65536> bytes;
    std::string all;
    ssize_t count = 0;
    while ((count = ::recv(client.get(), bytes.data(), bytes.size(), 0)) > 0) all.append(bytes.data(), count);
    EXPECT_TRUE(count == 0 || errno == ECONNRESET) << "the connection is still open";
    return all.size() - (all.find_last_not_of('x') + 1);
  }

  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<bool> held_ = false;  ///< Keeps the server waiting for its page.
  std::atomic<Nanos> last_arrival_ = 0;
  HttpServer::Pages pages_;
  std::optional<HttpServer> server_;
};

TEST_F(Server, ClosesAConnectionAtItsGreatestAgeAndNoSooner) {
  static_assert(HttpServer::kMaxAge == 30 * kSecond, "doc/formats.md says so");
  start(kSecond);
  const Nanos before = monotonic_now();
  const Fd unread = stuck(8 * kMiB);
  const Fd dripping = connect();
  const Fd silent = connect();
  for (char byte = 0; ::recv(silent.get(), &byte, 1, MSG_DONTWAIT) != 0; sleep_for(20 * kMillisecond)) {
    ::send(dripping.get(), "G", 1, MSG_NOSIGNAL);
  }
  EXPECT_GE(monotonic_now() - before, kSecond - 10 * kMillisecond);  // The library's clock is coarse.
  const Fd next = stuck(5);
  EXPECT_LT(drain(unread), 8 * kMiB);
  char byte = 0;
  EXPECT_TRUE(::recv(dripping.get(), &byte, 1, MSG_DONTWAIT) == 0 || errno == ECONNRESET);
}

TEST_F(Server, DropsTheOldestUnreadAnswerOnceThereAre64MiBOfNewerOnes) {
  start();
  const Fd oldest = stuck(kMiB);
  const Fd within = stuck(kMiB);
  const Fd newest = stuck(64 * kMiB);
  EXPECT_LT(drain(oldest), kMiB);
  EXPECT_EQ(drain(within), kMiB);
}

TEST_F(Server, DropsTheOldestOf256StuckClientsRatherThanOneThatIsAboutToAsk) {
  constexpr std::size_t kAnswer = kMiB / 5;
  start();
  std::vector<Fd> crowd;
  while (crowd.size() < 255) crowd.push_back(stuck(kAnswer));
  Fd about_to_ask = connect();
  const Fd latecomer = stuck(kAnswer);
  EXPECT_EQ(drain(ask(std::move(about_to_ask), 5)), 5U);
  EXPECT_LT(drain(crowd[0]), kAnswer);
  EXPECT_EQ(drain(crowd[1]), kAnswer);
}

TEST_F(Server, AnswersAllOfACrowdAndKnowsHowLongItWaitedSoThatItCanShareAPage) {
  held_ = true;
  start();
  std::vector<Fd> crowd;
  while (crowd.size() < 400) crowd.push_back(ask(connect(), 5));
  sleep_for(100 * kMillisecond);  // Far more than a tick of the kernel's clock.
  const Nanos released = monotonic_now();
  held_ = false;
  held_.notify_all();
  EXPECT_EQ(std::ranges::count(crowd, 5U, drain), 400);
  EXPECT_LT(last_arrival_, released);
}

}  // namespace
}  // namespace rdmascope::serve

#include "apps/serve/connections.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

#include "engine/base/fd_limit.h"

namespace rdmascope::serve {
namespace {

constexpr std::size_t kMiB = 1 << 20;

/// A server on loopback that answers the request "N" with N bytes.
class Server : public ::testing::Test {
 protected:
  /// Clients can connect from now on, and queue until start().
  void SetUp() override {
    raise_descriptor_limit();
    socklen_t length = sizeof address_;
    const int small = 4096;  // So that the kernel takes little of an answer that is not read.
    ::setsockopt(listener_.get(), SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
    ASSERT_EQ(::bind(listener_.get(), reinterpret_cast<sockaddr*>(&address_), length), 0);
    ASSERT_EQ(::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address_), &length), 0);
    ASSERT_EQ(::listen(listener_.get(), SOMAXCONN), 0);
  }

  void start(Nanos max_age = 3600 * kSecond) {
    const auto respond = [this](std::string_view request, Nanos arrived) {
      arrivals_.insert(arrived);
      return std::string(std::stoul(std::string(request)), 'x');
    };
    connections_.emplace(std::move(listener_), respond, max_age);
  }

  [[nodiscard]] Fd connect() const {
    Fd client(::socket(AF_INET, SOCK_STREAM, 0));
    const timeval patience{.tv_sec = 60};
    ::setsockopt(client.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    EXPECT_EQ(::connect(client.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_), 0);
    return client;
  }

  static Fd ask(Fd client, std::size_t bytes) {
    const std::string request = std::to_string(bytes) + "\n\n";
    ::send(client.get(), request.data(), request.size(), MSG_NOSIGNAL);
    return client;
  }

  /// A client whose answer has begun, and which takes none of it.
  [[nodiscard]] Fd stuck(std::size_t bytes) const {
    Fd client = ask(connect(), bytes);
    char first = 0;
    EXPECT_EQ(::recv(client.get(), &first, 1, MSG_PEEK), 1);
    return client;
  }

  /// How many bytes come before the server ends the connection.
  static std::size_t drain(const Fd& client) {
    std::array<char, 65536> bytes;
    std::size_t total = 0;
    ssize_t count = 0;
    while ((count = ::recv(client.get(), bytes.data(), bytes.size(), 0)) > 0) total += count;
    EXPECT_TRUE(count == 0 || errno == ECONNRESET) << "the connection is still open";
    return total;
  }

  Fd listener_{::socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  std::set<Nanos> arrivals_;  ///< The server's thread's, while it runs.
  std::optional<Connections> connections_;
};

TEST_F(Server, ClosesAConnectionAtItsGreatestAgeAndNoSooner) {
  static_assert(Connections::kMaxAge == 30 * kSecond, "doc/limits.md says so");
  constexpr Nanos kAge = 100 * kMillisecond;
  start(kAge);
  const Nanos before = monotonic_now();
  const Fd unread = ask(connect(), 8 * kMiB);
  const Fd silent = connect();
  EXPECT_EQ(drain(silent), 0U);
  EXPECT_GE(monotonic_now() - before, kAge);
  EXPECT_LT(drain(unread), 8 * kMiB);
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

TEST_F(Server, AnswersAllOfACrowdInAFewBatchesThatCanEachShareAPage) {
  std::vector<Fd> crowd;
  while (crowd.size() < 400) crowd.push_back(ask(connect(), 5));
  start();
  EXPECT_EQ(std::ranges::count(crowd, 5U, drain), 400);
  connections_.reset();
  EXPECT_LE(arrivals_.size(), 7U);
}

}  // namespace
}  // namespace rdmascope::serve

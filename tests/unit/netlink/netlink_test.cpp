// What a healthy kernel never sends. The rest is tested against the kernel itself, in tests/lab/guest.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "pmd/netlink/counter_driver.h"
#include "tests/support/allocations.h"

namespace rdmascope::pmd::netlink {
namespace {

using Buffer = std::vector<std::byte>;
using Readings = std::vector<std::pair<std::string, std::uint64_t>>;

Buffer operator+(Buffer left, const Buffer& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

template <class Value>
Buffer bytes_of(const Value& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

Buffer attribute(int type, const Buffer& payload) {
  const nlattr header{static_cast<std::uint16_t>(sizeof header + payload.size()), static_cast<std::uint16_t>(type)};
  return bytes_of(header) + payload + Buffer(-payload.size() % 4);
}

Buffer nest(int type, const Buffer& children) { return attribute(type | NLA_F_NESTED, children); }
Buffer u32(int type, std::uint32_t value) { return attribute(type, bytes_of(value)); }

Buffer text(int type, const std::string& value) {
  const auto bytes = std::as_bytes(std::span(value.c_str(), value.size() + 1));
  return attribute(type, {bytes.begin(), bytes.end()});
}

Buffer counters(const Readings& readings) {
  Buffer entries;
  for (const auto& [name, value] : readings) {
    entries = entries + nest(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY,
                             text(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, name) +
                                 attribute(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, bytes_of(value)));
  }
  return nest(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, entries);
}

Buffer qps(const std::vector<std::uint32_t>& numbers) {
  Buffer entries;
  for (const auto qp : numbers)
    entries = entries + nest(RDMA_NLDEV_ATTR_RES_QP_ENTRY, u32(RDMA_NLDEV_ATTR_RES_LQPN, qp));
  return nest(RDMA_NLDEV_ATTR_RES_QP, entries);
}

constexpr std::uint16_t kData = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_STAT_GET);

Buffer message(std::uint32_t seq, const Buffer& payload, std::uint16_t type = kData, std::uint16_t flags = 0) {
  return bytes_of(nlmsghdr{static_cast<std::uint32_t>(sizeof(nlmsghdr) + payload.size()), type, flags, seq, 0}) +
         payload;
}

Buffer part(std::uint32_t seq, std::uint32_t mark) { return message(seq, u32(1, mark), kData, NLM_F_MULTI); }
Buffer done(std::uint32_t seq, int error = 0) { return message(seq, bytes_of(-error), NLMSG_DONE, NLM_F_MULTI); }
Buffer refusal(std::uint32_t seq, int error) { return message(seq, bytes_of(nlmsgerr{-error, {}}), NLMSG_ERROR); }

TEST(NetlinkReply, IsPutTogetherFromSeveralDatagramsWithoutTheAnswersToOtherRequests) {
  Reply reply;
  EXPECT_FALSE(reply.add(part(5, 1) + part(5, 2), 5));
  EXPECT_FALSE(reply.add(part(4, 9) + done(4), 5));
  EXPECT_TRUE(reply.add(part(5, 3) + done(5), 5));
  EXPECT_EQ(reply.error, 0);
  EXPECT_EQ(reply.parts, (std::vector{u32(1, 1), u32(1, 2), u32(1, 3)}));
}

TEST(NetlinkReply, FailsWithTheKernelsErrorEvenAtTheEndOfADump) {
  for (const Buffer& end : {done(1, ENOMEM), refusal(1, ENOMEM)}) {
    Reply reply;
    EXPECT_TRUE(reply.add(part(1, 1) + end, 1));
    EXPECT_EQ(reply.error, ENOMEM);
  }
}

TEST(NetlinkReply, GivesUpADumpThatRepeatsItselfForEver) {
  Reply reply;
  int datagrams = 1;
  while (!reply.add(part(1, 0), 1)) ASSERT_LT(++datagrams, 10);
  EXPECT_EQ(reply.error, EMSGSIZE);
}

TEST(NetlinkReply, RefusesMalformedFraming) {
  const auto of_length = [](std::uint32_t length) { return bytes_of(nlmsghdr{length, kData, 0, 1, 0}); };
  for (const Buffer& datagram :
       {Buffer(), Buffer(15), of_length(0), of_length(17), of_length(0x80000010), message(1, {}, NLMSG_ERROR),
        message(1, bytes_of(INT32_MIN), NLMSG_ERROR), message(1, bytes_of(0), NLMSG_OVERRUN), part(1, 1) + Buffer(4)}) {
    Reply reply;
    EXPECT_TRUE(reply.add(datagram, 1));
    EXPECT_EQ(reply.error, EBADMSG);
  }
}

TEST(NetlinkParsing, RefusesCountersThatAreCutShortOrLackAName) {
  const Buffer whole = counters({{"first", 1}, {"second", 2}});
  EXPECT_EQ(parse_counter_names(Attributes(whole)), (std::vector<std::string>{"first", "second"}));
  EXPECT_EQ(parse_counter_values(Attributes(whole)).at("second"), 2U);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(parse_counter_names(Attributes(Bytes(whole).first(size)))) << size;
  }
  const Buffer unterminated = attribute(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, Buffer(4, std::byte{'x'}));
  const Buffer table = nest(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS, nest(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY, unterminated));
  EXPECT_FALSE(parse_counter_names(Attributes(table)));
  EXPECT_FALSE(parse_counter_status(Attributes(whole))) << "it has no indices to switch by";
}

TEST(NetlinkParsing, RefusesADeviceWithBillionsOfPorts) {
  const Buffer identity = u32(RDMA_NLDEV_ATTR_DEV_INDEX, 3) + text(RDMA_NLDEV_ATTR_DEV_NAME, "mlx5_0");
  EXPECT_FALSE(parse_device(Attributes(identity + u32(RDMA_NLDEV_ATTR_PORT_INDEX, UINT32_MAX))));
  EXPECT_EQ(parse_device(Attributes(identity + u32(RDMA_NLDEV_ATTR_PORT_INDEX, 2)))->ports, (std::vector{1U, 2U}));
}

TEST(NetlinkParsing, KeepsTheQpSetsAroundAMalformedOne) {
  const auto set = [](std::uint32_t id, const Buffer& rest) {
    return nest(RDMA_NLDEV_ATTR_STAT_COUNTER_ENTRY, u32(RDMA_NLDEV_ATTR_STAT_COUNTER_ID, id) + rest);
  };
  const Buffer good = u32(RDMA_NLDEV_ATTR_RES_PID, 77) + qps({8, 9}) + counters({{"a", 1}});
  const Buffer dump = nest(RDMA_NLDEV_ATTR_STAT_COUNTER, set(1, good) + set(2, Buffer(4)) + set(3, good));
  const std::vector<QpSet> sets = parse_qp_sets(Attributes(dump));
  ASSERT_EQ(sets.size(), 2U);
  EXPECT_EQ(sets[1].id, 3U);
  EXPECT_EQ(sets[1].owner.pid, 77U);
  EXPECT_EQ(sets[1].qps, (std::vector{8U, 9U}));
}

/// The shipped driver for the counters "b" and "a", with this test at the kernel's end of its socket.
class NetlinkDriver : public testing::Test {
 protected:
  void open(const Target& target) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()), 0);
    kernel = Fd(ends[0]);
    seq = 0;
    driver.emplace(Socket(Fd(ends[1])), target, std::vector<Counter>{{.name = "b"}, {.name = "a"}});
  }

  void SetUp() override { open({.names = {"a", "b", "c"}}); }

  ReadResult read_datagrams(const std::vector<Buffer>& datagrams) {
    for (const Buffer& datagram : datagrams) ::send(kernel.get(), datagram.data(), datagram.size(), 0);
    raw = {};
    errors = {};
    const std::size_t before = test::allocations();
    const ReadResult result = driver->read(raw, errors);
    EXPECT_EQ(test::allocations(), before);
    for (nlmsghdr request{}; ::recv(kernel.get(), &request, sizeof request, MSG_DONTWAIT) > 0;) seq = request.nlmsg_seq;
    return result;
  }

  ReadResult read(const Buffer& payload) { return read_datagrams({message(seq + 1, payload)}); }

  using Values = std::array<std::uint64_t, 2>;
  Fd kernel;
  std::uint32_t seq = 0;
  std::optional<CounterDriver> driver;
  Values raw{};
  std::array<std::uint8_t, 2> errors{};
};

TEST_F(NetlinkDriver, FollowsNamesThatSwapPlacesInAReplyOfTheSameSize) {
  for (std::uint64_t i = 1; i < 4; ++i) {
    EXPECT_EQ(read(counters({{"a", i}, {"b", ~i}, {"c", 0}})).outcome, Outcome::complete);
    EXPECT_EQ(raw, (Values{~i, i}));
  }
  EXPECT_FALSE(read(counters({{"b", 5}, {"c", 6}, {"a", 7}})).outdated);
  EXPECT_EQ(raw, (Values{5, 7}));
}

TEST_F(NetlinkDriver, SaysOnceThatACounterWasAddedAndAlwaysThatAChosenOneIsMissing) {
  const Buffer more = counters({{"a", 1}, {"new", 9}, {"b", 2}, {"c", 3}});
  EXPECT_TRUE(read(more).outdated);
  EXPECT_FALSE(read(more).outdated);
  EXPECT_EQ(raw, (Values{2, 1}));
  for (int i = 0; i < 2; ++i) {
    const ReadResult result = read(counters({{"a", 1}, {"new", 9}, {"x", 2}, {"c", 3}}));
    EXPECT_EQ(result.outcome, Outcome::partial);
    EXPECT_TRUE(result.outdated);
    EXPECT_EQ(errors, (std::array<std::uint8_t, 2>{ENODATA, 0}));
  }
}

TEST_F(NetlinkDriver, IsNotOutdatedByARename) {
  const Buffer values = counters({{"a", 1}, {"b", 2}, {"c", 3}});
  for (const char* name : {"mlx5_0", "ibp202s0f1"}) {
    EXPECT_FALSE(read(text(RDMA_NLDEV_ATTR_DEV_NAME, name) + values).outdated);
    EXPECT_EQ(raw, (Values{2, 1}));
  }
}

TEST_F(NetlinkDriver, NeverTakesALateReplyForTheNextOne) {
  EXPECT_EQ(read_datagrams({}).outcome, Outcome::failed);
  read_datagrams({message(1, counters({{"a", 1}, {"b", 1}})), message(2, counters({{"a", 2}, {"b", 2}}))});
  EXPECT_EQ(raw, (Values{2, 2}));
}

TEST_F(NetlinkDriver, TellsAFailingDriverFromARemovedDevice) {
  EXPECT_EQ(read_datagrams({refusal(1, EINVAL), message(2, {})}).outcome, Outcome::failed);
  EXPECT_EQ(read_datagrams({refusal(3, EINVAL), refusal(4, EINVAL)}).outcome, Outcome::gone);
}

TEST_F(NetlinkDriver, DoesNotTakeARefusalThatComesTwiceForARemovedDevice) {
  EXPECT_EQ(read_datagrams({refusal(1, EINVAL), refusal(1, EINVAL), message(2, {})}).outcome, Outcome::failed);
}

TEST_F(NetlinkDriver, LosesOneFrameToAReplyThatIsTooLongOrTooShort) {
  const Buffer values = counters({{"a", 1}, {"b", 2}, {"c", 3}});
  for (const Buffer& bad : {message(1, values + Buffer(20000)), Buffer(7), Buffer()}) {
    EXPECT_EQ(read_datagrams({bad, message(seq + 1, counters({{"a", 8}, {"b", 9}}))}).outcome, Outcome::failed);
    EXPECT_EQ(read(values).outcome, Outcome::complete);
    EXPECT_EQ(raw, (Values{2, 1}));
  }
}

TEST_F(NetlinkDriver, GivesNoValueForANameThatComesTwice) {
  EXPECT_EQ(read(counters({{"a", 1}, {"b", 2}, {"a", 3}})).outcome, Outcome::partial);
  EXPECT_EQ(errors, (std::array<std::uint8_t, 2>{0, ENODATA}));
  EXPECT_EQ(raw[0], 2U);
}

TEST_F(NetlinkDriver, DoesNotTakeAnotherProcesssSetForTheOneWhoseNumberItGot) {
  open({.names = {"a", "b"}, .set = 4, .qps = {10}});
  const Buffer values = counters({{"a", 1}, {"b", 2}});
  EXPECT_EQ(read(qps({10, 11}) + values).outcome, Outcome::complete);
  EXPECT_EQ(read(qps({11}) + values).outcome, Outcome::complete);
  EXPECT_EQ(read(qps({12}) + values).outcome, Outcome::gone);
}

TEST_F(NetlinkDriver, GivesTheRightValueOrNoneWhicheverByteOfTheFramingOrNamesIsDamaged) {
  constexpr std::uint64_t kA = 0xa1a1a1a1a1a1a1a1;
  constexpr std::uint64_t kB = 0xb2b2b2b2b2b2b2b2;
  const Buffer payload = counters({{"a", kA}, {"other", 3}, {"b", kB}});
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the test is to be repeatable.
  for (int trial = 0; trial < 3000; ++trial) {
    ASSERT_EQ(read(payload).outcome, Outcome::complete);
    Buffer damaged = message(seq + 1, payload);
    std::byte& victim = damaged[random() % damaged.size()];
    if (victim == std::byte{0xa1} || victim == std::byte{0xb2}) continue;
    victim = static_cast<std::byte>(random() % 128);
    if (read_datagrams({damaged}).outcome == Outcome::failed) continue;
    ASSERT_TRUE(errors[0] != 0 || raw[0] == kB) << trial;
    ASSERT_TRUE(errors[1] != 0 || raw[1] == kA) << trial;
  }
}

}  // namespace
}  // namespace rdmascope::pmd::netlink

// Reads through the shared library, as a user's program does.
#include <sys/time.h>

#include <csignal>
#include <optional>
#include <rdmascope.hpp>

#include "tests/unit/ring/harness.h"

namespace rdmascope::ring {
namespace {

using namespace std::chrono_literals;

constexpr const char* kStream = "nic0/1/test";

class Library : public RingTest {
 protected:
  /// The errno with which a wait ends, for either way of waiting.
  static int ending(client::Reader& reader) {
    const int result = rdmascope_wait(reader.get(), 60 * kSecond, RDMASCOPE_SPIN);
    EXPECT_EQ(rdmascope_wait(reader.get(), 60 * kSecond, RDMASCOPE_SLEEP), result);
    return -result;
  }

  std::optional<Directory> directory_{rings_};
};

bool frame_is_whole(const client::Frame& frame, std::size_t width) {
  return ring::is_whole(frame.seq, frame.time_ns, {frame.values, frame.values + width},
                        {frame.value_flags, frame.value_flags + width});
}

TEST_F(Library, ListsStreamsWithAllThatIsKnownOfThem) {
  Schema schema = test_schema("b/-/test", 3);
  schema.port.reset();
  schema.aliases = {"eth9"};
  schema.metadata = {{"fw_ver", "1.2"}};
  schema.rate_bps = 400'000'000'000;
  schema.simulated = true;
  const TestWriter second(*directory_, schema);
  const TestWriter first(*directory_, test_schema("a/1/test"));
  write_file(rings_ + "/junk.ring", "junk");

  const client::Streams streams(rings_);
  ASSERT_EQ(streams.size(), 2U);
  EXPECT_STREQ(streams[0]->name, "a/1/test");
  const rdmascope_stream& stream = *streams[1];
  EXPECT_EQ(stream.size, sizeof stream);
  EXPECT_EQ(stream.port, -1);
  EXPECT_EQ(stream.lid, -1);
  EXPECT_EQ(stream.rate_bps, schema.rate_bps);
  EXPECT_EQ(stream.simulated, 1U);
  EXPECT_STREQ(stream.aliases[0], "eth9");
  EXPECT_STREQ(stream.metadata[1], "1.2");
  EXPECT_TRUE(stream.aliases[1] == nullptr && stream.metadata[2] == nullptr);
  EXPECT_EQ(stream.counter_count, 3U);
  EXPECT_EQ(stream.counters[1]->bits, 32U);
  EXPECT_EQ(stream.counters[1]->unit, RDMASCOPE_UNIT_BYTES);
}

TEST_F(Library, FindsCountersByNameOrRoleAndListsWhatExistsOtherwise) {
  TestWriter writer(*directory_, test_schema(kStream, 3));
  writer.write(4);
  client::Reader reader(rings_, kStream);
  const client::Frame& frame = *reader.next();
  EXPECT_EQ(frame.values[reader.counter("c2")], value_in(3, 2));
  EXPECT_EQ(frame.total(reader.role("rx_bytes")), value_in(3, 0) + value_in(3, 1));
  EXPECT_EQ(frame.flags_of(reader.role("rx_bytes")), RDMASCOPE_UNCERTAIN);
  EXPECT_EQ(reader.role("rx_bytes").multiplier, 4U);

  EXPECT_SAYS(error_of([&] { (void)reader.counter("c9"); }), "has no counter 'c9'; it has c0, c1, c2");
  EXPECT_SAYS(error_of([&] { (void)reader.role("tx_bytes"); }), "has no role 'tx_bytes'; it has rx_bytes");
  EXPECT_SAYS(error_of([&] { client::Reader(rings_, "nic1"); }), "has no stream 'nic1'; it has nic0/1/test");
  rdmascope_reader* raw = nullptr;
  EXPECT_EQ(rdmascope_open((scratch_ + "/none").c_str(), kStream, 0, &raw), -ENOENT);
  EXPECT_EQ(rdmascope_open(rings_.c_str(), kStream, 0x100, &raw), -EINVAL);
  EXPECT_EQ(raw, nullptr);
}

TEST_F(Library, ReadsNextLatestAndBursts) {
  Schema schema = test_schema();
  schema.pma_view = true;
  TestWriter writer(*directory_, schema, 10);
  client::Reader reader(rings_, kStream, RDMASCOPE_FROM_OLDEST);
  EXPECT_EQ(reader.next(), nullptr);
  EXPECT_EQ(reader.latest(), nullptr);
  EXPECT_FALSE(reader.wait(2ms));
  EXPECT_FALSE(reader.wait(2ms, client::Waiting::spin));

  writer.write(25);
  EXPECT_TRUE(reader.wait(0ms));
  EXPECT_EQ(reader.latest()->seq, 24U);
  EXPECT_EQ(reader.next()->lost, 15U);
  EXPECT_EQ(reader.burst(4).size(), 4U);
  const std::vector<client::Frame>& rest = reader.burst();
  ASSERT_EQ(rest.size(), 5U);
  for (const client::Frame& frame : rest) EXPECT_TRUE(frame_is_whole(frame, 13) && frame.pma->values[17] == frame.seq);
  EXPECT_STREQ(rdmascope_pma_name(17), "PortXmitWait");

  writer.write(2);
  std::array<rdmascope_frame, 3> frames{};
  EXPECT_EQ(rdmascope_burst(reader.get(), frames.data(), nullptr, nullptr, frames.size()), 2);
  EXPECT_EQ(frames[1].seq, 26U);
  EXPECT_EQ(reader.writer().published, 27U);
  EXPECT_EQ(reader.writer().capacity, 10U);
}

TEST_F(Library, WakesForAFrameFromAnotherProcessAndForASignal) {
  TestWriter writer(*directory_, test_schema());
  for (const client::Waiting how : {client::Waiting::sleep, client::Waiting::spin}) {
    client::Reader reader(rings_, kStream);
    reader.burst();
    Child waiter([&] { return reader.wait(60s, how) && frame_is_whole(*reader.next(), 13); });
    writer.write(1);
    EXPECT_EQ(waiter.wait(), 0);
  }
  Child interrupted([&] {
    client::Reader reader(rings_, kStream);
    reader.burst();
    (void)std::signal(SIGALRM, [](int) {});
    const itimerval often{{0, 1000}, {0, 1000}};
    ::setitimer(ITIMER_REAL, &often, nullptr);
    return rdmascope_wait(reader.get(), RDMASCOPE_FOREVER, RDMASCOPE_SLEEP) == -EINTR;
  });
  EXPECT_EQ(interrupted.wait(), 0);
}

TEST_F(Library, NeverWaitsOnAKilledWriterAndFollowsARestartWithOtherCounters) {
  directory_.reset();
  Child engine([&]() -> bool { flood(63); });
  ASSERT_TRUE(eventually([&] { return client::Streams(rings_).size() == 1; }));
  client::Reader reader(rings_, kStream);
  ASSERT_TRUE(reader.wait(60s));
  engine.kill();
  EXPECT_FALSE(reader.burst().empty());
  EXPECT_EQ(ending(reader), EPIPE);
  EXPECT_STREQ(rdmascope_error(), "the engine was killed");
  EXPECT_EQ(reader.writer().state, RDMASCOPE_KILLED);
  EXPECT_THROW(reader.latest(), client::Ended);
  EXPECT_FALSE(reader.follow(1ms));

  TestWriter restarted(directory_.emplace(rings_), test_schema(kStream, 40));
  restarted.write(2);
  EXPECT_EQ(rdmascope_wait(reader.get(), 0, RDMASCOPE_SLEEP), -ESTALE);
  EXPECT_EQ(reader.stream().counter_count, 13U);  // The caller's buffers fit until it chooses to follow.
  ASSERT_TRUE(reader.follow(0ms));
  EXPECT_EQ(reader.stream().counter_count, 40U);
  const client::Frame& frame = *reader.next();
  EXPECT_TRUE(frame.seq == 0 && frame.lost == 0 && frame_is_whole(frame, 40));

  restarted.mark_stopped();
  EXPECT_NE(reader.next(), nullptr);
  EXPECT_EQ(ending(reader), EPIPE);
  EXPECT_EQ(reader.writer().state, RDMASCOPE_STOPPED);
}

TEST_F(Library, ReportsATruncationUnlessToldToLeaveSigbusAlone) {
  // In children, since a handler stays for the life of a process. The writer's own would stand in for the library's.
  Child([&] { return TestWriter(*directory_, test_schema()).next_seq() == 0; }).wait();
  Child unguarded([&] {
    (void)std::signal(SIGBUS, [](int) { ::_exit(42); });
    client::Reader reader(rings_, kStream, RDMASCOPE_NO_SIGBUS_HANDLER);
    return ::truncate(ring_file().c_str(), 0) == 0 && reader.next() == nullptr;
  });
  EXPECT_EQ(unguarded.wait(), 42);

  Child([&] { return TestWriter(*directory_, test_schema()).next_seq() == 0; }).wait();
  Child guarded([&] {
    client::Reader reader(rings_, kStream);
    rdmascope_writer status;
    return ::truncate(ring_file().c_str(), 0) == 0 && ending(reader) == EIO &&
           rdmascope_get_writer(reader.get(), &status) == -EIO;
  });
  EXPECT_EQ(guarded.wait(), 0);
}

}  // namespace
}  // namespace rdmascope::ring

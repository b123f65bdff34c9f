// A stream stepped by hand, with a driver that does as it is told.
#include "engine/poll/stream.h"

#include <gtest/gtest.h>

#include "engine/ring/files.h"
#include "engine/ring/reader.h"

namespace rdmascope::poll {
namespace {

struct Script {
  std::uint64_t reading = 0;
  ReadResult result;
  int reads = 0;
};

class ScriptedDriver final : public Driver {
 public:
  explicit ScriptedDriver(Script& script) : script_(script) {}
  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> /*errors*/) noexcept override {
    ++script_.reads;
    raw[0] = script_.reading;
    return script_.result;
  }

 private:
  Script& script_;
};

class StreamTest : public testing::Test {
 protected:
  struct Frame {
    FrameHeader header;
    std::uint64_t total = 0;
    Flags flags = 0;
  };

  void open(std::uint8_t bits, Nanos period) {
    const Schema schema{.name = "nic/1/test",
                        .rate_bps = 100'000'000'000,
                        .period_ns = period,
                        .counters = {{.name = "packets", .unit = Unit::packets, .bits = bits}}};
    stream.emplace(schema, std::make_unique<ScriptedDriver>(script));
    stream->start(*directory, {});
    reader.emplace(directory->path() + "/" + ring::file_name_of(schema.name));
  }

  /// Waits for its next deadline and steps it.
  void step() {
    while (local.now() < stream->due()) sleep_for(stream->due() - local.now());
    stream->step(local, local.now());
  }

  Frame next_frame() {
    Frame frame;
    while (!reader->next({&frame.header, &frame.total, &frame.flags})) step();
    return frame;
  }

  const std::unique_ptr<ring::Directory> directory = ring::Directory::make_private();
  Clock clock;
  LocalClock local{clock};
  Script script;
  std::optional<Stream> stream;
  std::optional<ring::Reader> reader;
};

TEST_F(StreamTest, ReadsANarrowCounterWithinAQuarterOfItsWrapWhateverThePeriod) {
  constexpr Nanos kWrapAtLineRate = 112 * kMillisecond;
  open(24, 200 * kMillisecond);
  EXPECT_LE(stream->read_period(), kWrapAtLineRate / 4);
  const Frame first = next_frame();
  Frame second;
  std::uint64_t truth = 0;
  while (!reader->next({&second.header, &second.total, &second.flags})) {
    truth += 3'000'000;
    script.reading = truth & 0xffffff;
    step();
  }
  EXPECT_EQ(second.total, truth);
  EXPECT_GE(second.header.time_ns - first.header.time_ns, 199 * kMillisecond);
}

TEST_F(StreamTest, ReportsAResetThatFellBetweenTwoFrames) {
  open(24, 200 * kMillisecond);
  script.reading = 1000;
  next_frame();
  script = {.reading = 5, .result = {.reset = true}};
  step();
  script.result = {};
  const Frame frame = next_frame();
  EXPECT_EQ(frame.total, 1005U);
  EXPECT_EQ(frame.flags & kReset, kReset);
  EXPECT_EQ(next_frame().flags & kReset, 0);
}

TEST_F(StreamTest, BacksOffFromAFailingDeviceButKeepsSayingSo) {
  open(64, kMillisecond);
  script.reading = 100;
  next_frame();
  script.result = {.outcome = Outcome::failed, .error = ENXIO};
  const Nanos start = local.now();
  for (int i = 0; i < 200; ++i) ASSERT_EQ(next_frame().flags, kMissing);
  EXPECT_LE(script.reads, 16 + (local.now() - start) / (4 * kSecond));

  script = {.reading = 300};
  Frame frame = next_frame();
  while (frame.flags == kMissing) frame = next_frame();
  EXPECT_EQ(frame.total, 300U);
  EXPECT_EQ(frame.flags, 0);
}

TEST_F(StreamTest, AsksADeviceThatRefusesOnlyOnceAnHourInTheEnd) {
  open(64, kSecond);
  script.result = {.outcome = Outcome::failed, .error = EINVAL};
  for (Nanos now = kSecond; now < 86400 * kSecond; now += kSecond) stream->step(LocalClock(now), now);
  EXPECT_GE(script.reads, 24);
  EXPECT_LE(script.reads, 24 + 14);
}

TEST_F(StreamTest, TimesARequestFromWhenItWasSentNotFromWhenItWasQueued) {
  open(64, kMillisecond);
  script.result = {Outcome::queued};
  step();
  sleep_for(kMillisecond);
  const Nanos sent = local.now();
  script.result = {Outcome::pending};
  stream->step(local, sent);
  EXPECT_TRUE(stream->in_flight());
  script.result = {};
  stream->step(local, local.now());
  EXPECT_EQ(next_frame().header.time_ns, local.timebase().unix_at(sent));
}

}  // namespace
}  // namespace rdmascope::poll

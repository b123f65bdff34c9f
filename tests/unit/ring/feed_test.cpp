#include "engine/ring/feed.h"

#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "engine/base/log.h"
#include "engine/model/roles.h"
#include "tests/unit/ring/harness.h"

namespace rdmascope::ring {
namespace {

using Lines = std::vector<std::string>;

/// Notes each call as a line. A run of consecutive frames is one line, however it was cut into blocks.
class Diary : public FrameSink {
 public:
  void begin_stream(StreamId id, const Schema& schema) override {
    EXPECT_TRUE(schemas.emplace(id, schema).second);
    note("begin " + std::to_string(id) + ' ' + schema.name);
  }
  void frames(StreamId id, const FrameBlock& block) override {
    for (std::size_t row = 0; row < block.frames; ++row) {
      const FrameHeader& header = block.headers[row];
      check(schemas.at(id), block, row);
      times.push_back(header.time_ns);
      if (run_ != std::pair(id, header.seq)) {
        note(std::to_string(id) + ": lost " + std::to_string(header.lost) + ", " + std::to_string(header.seq) + "..");
      }
      lines_.back().replace(lines_.back().find("..") + 2, std::string::npos, std::to_string(header.seq));
      run_ = {id, header.seq + 1};
    }
  }
  void end_stream(StreamId id) override { note("end " + std::to_string(id)); }

  /// Pumps until there is nothing more, and returns what happened since the last call.
  Lines after_draining(Feed& feed) {
    while (feed.pump(*this, 0) != 0) {
    }
    run_.reset();
    return std::exchange(lines_, {});
  }

  std::map<StreamId, Schema> schemas;
  std::vector<Nanos> times;

 private:
  static void check(const Schema& schema, const FrameBlock& block, std::size_t row) {
    const std::uint64_t seq = block.headers[row].seq;
    ASSERT_EQ(block.counters, schema.counters.size());
    ASSERT_EQ(block.pma != nullptr, schema.pma_view);
    ASSERT_TRUE(block.pma == nullptr || block.pma[row].values[0] == seq);
    Flags any = 0;
    for (std::size_t i = 0; i < block.counters; ++i) {
      const std::size_t counter = std::stoul(schema.counters[i].name.substr(1));
      ASSERT_EQ(block.values_of(row)[i], value_in(seq, counter));
      ASSERT_EQ(block.flags_of(row)[i], flag_in(seq, counter));
      any |= flag_in(seq, counter);
    }
    ASSERT_EQ(block.headers[row].flags, any);
  }
  void note(const std::string& line) {
    lines_.push_back(line);
    run_.reset();
  }

  Lines lines_;
  std::optional<std::pair<StreamId, std::uint64_t>> run_;
};

class RingFeed : public RingTest {
 protected:
  RingFeed() {
    log::redirect([this](std::string_view line) { log_.emplace_back(line); });
  }
  ~RingFeed() override { log::redirect({}); }

  std::optional<Directory> directory_{rings_};
  Diary diary_;
  Lines log_;
};

TEST_F(RingFeed, StartsWhereItIsToldAndReadsLaterRingsFromTheirFirstFrame) {
  TestWriter early(*directory_, test_schema("a/1/test"), 10);
  early.write(25);
  Feed oldest(rings_, {}, Feed::Start::oldest);
  EXPECT_EQ(Diary().after_draining(oldest), (Lines{"begin 0 a/1/test", "0: lost 0, 15..24"}));
  Feed feed(rings_, {}, Feed::Start::latest);
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"begin 0 a/1/test", "0: lost 0, 24..24"}));

  TestWriter late(*directory_, test_schema("b/1/test"), 10);
  late.write(14);
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"begin 1 b/1/test", "1: lost 4, 4..13"}));
  early.write(2);
  early.remove();
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"0: lost 0, 25..26", "end 0"}));
  EXPECT_EQ(feed.streams().size(), 1U);
}

TEST_F(RingFeed, DrainsAReplacedRingBeforeItsSuccessorBegins) {
  TestWriter narrow(*directory_, test_schema("a/1/test", 3));
  Feed feed(rings_, {}, Feed::Start::oldest);
  narrow.write(5);
  TestWriter wide(*directory_, test_schema("a/1/test", 30), 63, narrow.next_seq());
  wide.write(2);
  EXPECT_EQ(diary_.after_draining(feed),
            (Lines{"begin 0 a/1/test", "0: lost 0, 0..4", "end 0", "begin 1 a/1/test", "1: lost 0, 5..6"}));
  feed.finish(diary_);
  EXPECT_EQ(diary_.after_draining(feed).front(), "end 1");
}

TEST_F(RingFeed, FollowsAKilledEngineToTheNext) {
  directory_.reset();
  Child engine([&] {
    const Directory directory(rings_);
    TestWriter writer(directory, test_schema());
    writer.write(3);
    return ::pause() == 0;
  });
  Feed feed(rings_, {}, Feed::Start::oldest);
  ASSERT_TRUE(eventually([&] { return feed.pump(diary_, 0), diary_.times.size() == 3; }));
  EXPECT_TRUE(feed.engine_running());
  engine.kill();
  EXPECT_FALSE(feed.engine_running());
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"begin 0 nic0/1/test", "0: lost 0, 0..2"}));
  EXPECT_EQ(feed.streams().at(0).status.state, WriterState::killed);

  TestWriter next(directory_.emplace(rings_), test_schema());
  next.write(1);
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"end 0", "begin 1 nic0/1/test", "1: lost 0, 0..0"}));
  EXPECT_TRUE(feed.engine_running());
}

TEST_F(RingFeed, ReadsOnFromADeletedFileUntilItsWriterMakesAnother) {
  TestWriter writer(*directory_, test_schema());
  Feed feed(rings_, {}, Feed::Start::oldest);
  ::unlink(ring_file().c_str());
  EXPECT_EQ(diary_.after_draining(feed), Lines{"begin 0 nic0/1/test"});
  writer.write(2);
  EXPECT_EQ(diary_.after_draining(feed), Lines{"0: lost 0, 0..1"});
  const TestWriter successor(*directory_, test_schema(), 63, 2);
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"end 0", "begin 1 nic0/1/test"}));
}

TEST_F(RingFeed, CountsWhatATruncationLostAndKeepsReadingTheOtherStreams) {
  TestWriter victim(*directory_, test_schema());
  TestWriter bystander(*directory_, test_schema("z/1/test"));
  Feed feed(rings_, {}, Feed::Start::oldest);
  victim.write(3);
  diary_.after_draining(feed);
  ASSERT_EQ(::truncate(ring_file().c_str(), 0), 0);
  victim.write(4);
  ASSERT_TRUE(eventually([&] { return diary_.after_draining(feed) == Lines{"end 0"}; }));
  ASSERT_EQ(log_.size(), 1U);
  EXPECT_SAYS(log_[0], "was truncated");
  bystander.write(1);
  EXPECT_EQ(diary_.after_draining(feed), Lines{"1: lost 0, 0..0"});

  TestWriter successor(*directory_, test_schema(), 63, victim.next_seq());
  successor.write(1);
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"begin 2 nic0/1/test", "2: lost 4, 7..7"}));
}

TEST_F(RingFeed, LogsAnUnreadableFileOnceAndNamesAMissingDirectory) {
  write_file(rings_ + "/junk.ring", "junk");
  Feed feed(rings_, {}, Feed::Start::oldest);
  const TestWriter writer(*directory_, test_schema());
  EXPECT_EQ(diary_.after_draining(feed), Lines{"begin 0 nic0/1/test"});
  ASSERT_EQ(log_.size(), 1U);
  EXPECT_SAYS(log_[0], "junk.ring: it is not an rdmascope ring");
  EXPECT_SAYS(error_of([&] { Feed(scratch_ + "/none", {}, Feed::Start::latest); }), "/none: No such file");
}

TEST_F(RingFeed, ShowsOnlySelectedCountersAndNoRoleThatLostASummand) {
  Schema schema = test_schema("a/1/test", 5);
  schema.pma_view = true;
  TestWriter wanted(*directory_, schema);
  TestWriter other(*directory_, test_schema("b/1/test"));
  wanted.set_origins(std::vector<std::uint64_t>{10, 11, 12, 13, 14});
  wanted.write(20);
  other.write(20);
  Feed feed(rings_, {.devices = {"a"}, .counters = {"c1", "c4"}}, Feed::Start::oldest);
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"begin 0 a/1/test", "0: lost 0, 0..19"}));
  EXPECT_EQ(diary_.schemas[0].counters.size(), 2U);
  EXPECT_TRUE(role_sums(diary_.schemas[0].counters).empty());
  EXPECT_EQ(feed.streams().at(0).origins, (std::vector<std::uint64_t>{11, 14}));
  EXPECT_EQ(feed.available().size(), 2U);
}

TEST_F(RingFeed, MergesManyStreamsRoughlyByTime) {
  std::deque<TestWriter> writers;
  for (int i = 0; i < 200; ++i) {
    writers.emplace_back(*directory_, test_schema("nic" + std::to_string(i) + "/1/test", 1), 127, i % 7 * 20)
        .write(100);
  }
  Feed feed(rings_, {}, Feed::Start::oldest);
  EXPECT_EQ(feed.pump(diary_, 0), 200U * 100);
  Nanos newest = 0;
  for (const Nanos time : diary_.times) {
    newest = std::max(newest, time);
    ASSERT_LE(newest - time, 10 * kMillisecond);
  }
}

TEST_F(RingFeed, UsesEveryDescriptorItMayAndSaysWhenTheyRunOut) {
  for (int i = 0; i < 100; ++i) TestWriter(*directory_, test_schema("nic" + std::to_string(i) + "/1/test", 1));
  Child child([&] {
    const rlimit limit{20, 60};
    if (::setrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
    Feed feed(rings_, {}, Feed::Start::oldest);
    (void)feed.pump(diary_, 0);
    return diary_.schemas.size() > 20 && log_.at(0).ends_with("raise the limit with ulimit -n");
  });
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(RingFeed, ReturnsBeforeALongBacklogIsThroughAndLosesNoneOfIt) {
  TestWriter writer(*directory_, test_schema("a/1/test", 1), 40000);
  writer.write(40000);
  Feed feed(rings_, {}, Feed::Start::oldest);
  EXPECT_LT(feed.pump(diary_, kSecond), 40000U);
  EXPECT_EQ(diary_.after_draining(feed), (Lines{"begin 0 a/1/test", "0: lost 0, 0..39999"}));
}

TEST_F(RingFeed, WaitsOutItsTimeoutUnlessAFrameComes) {
  TestWriter writer(*directory_, test_schema());
  Feed feed(rings_, {}, Feed::Start::oldest);
  const Nanos start = monotonic_now();
  EXPECT_EQ(feed.pump(diary_, 30 * kMillisecond), 0U);
  EXPECT_GE(monotonic_now() - start, 30 * kMillisecond);
  const Child publisher([&] { return writer.write(1), true; });
  EXPECT_EQ(feed.pump(diary_, 60 * kSecond), 1U);
}

}  // namespace
}  // namespace rdmascope::ring

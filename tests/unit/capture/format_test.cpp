#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "engine/capture/writer.h"
#include "tests/unit/capture/harness.h"

namespace rdmascope::test {
namespace {

using capture::RecordType;

/// A capture in memory, record by record.
struct Draft {
  std::vector<std::string> records;
  capture::Writer writer{[this](std::string record) { records.push_back(std::move(record)); }};

  [[nodiscard]] std::string bytes() const {
    std::string all;
    for (const std::string& record : records) all += record;
    return all;
  }
  [[nodiscard]] std::size_t find(RecordType type, std::size_t skip = 0) const {
    for (std::size_t i = 0;; ++i) {
      if (capture::header_at(records.at(i))->type == type && skip-- == 0) return i;
    }
  }
};

bool says(const capture::Contents& contents, std::string_view words) {
  return std::ranges::any_of(contents.warnings, [&](const auto& text) { return text.find(words) != text.npos; });
}

/// Columns that stand still, start late, grow by up to any number of bits, or fall.
Stream random_stream(std::mt19937_64& random, const std::string& device) {
  Stream stream{.schema = port_schema(device, std::vector<Counter>(1 + random() % 70, {.name = "c"})), .ended = true};
  stream.schema.pma_view = random() % 2 == 0;
  const std::size_t counters = stream.schema.counters.size();
  const std::uint64_t flag_odds = random() % 2 == 0 ? 50 : ~std::uint64_t{0};
  const std::size_t frames = 1 + random() % (random() % 2 == 0 ? 3 : 2500);
  Frame frame = frame_at(random() % 1000, 1, std::vector<std::uint64_t>(counters, random()));
  for (std::size_t i = 0; i < frames; ++i) {
    frame.header.lost = random() % 100 == 0 ? random() % 9 : 0;
    frame.header.seq += 1 + frame.header.lost;
    frame.header.time_ns += static_cast<Nanos>(random() % 2'000'000);
    frame.header.read_ns = static_cast<Nanos>(random() % 900);
    frame.header.missed = random() % 100 == 0 ? static_cast<std::uint32_t>(random()) : 0;
    frame.header.flags = 0;
    for (std::size_t c = 0; c < counters; ++c) {
      if (c % 3 != 0 && i >= c * 7 % 200) frame.values[c] += random() >> (c - 1) * 5 % 64;
      frame.header.flags |= frame.flags[c] = random() % flag_odds == 0 ? static_cast<Flags>(random() % 16) : 0;
    }
    if (stream.schema.pma_view)
      frame.pma.known = frame.pma.values[random() % 18] = static_cast<std::uint32_t>(random());
    stream.frames.push_back(frame);
  }
  return stream;
}

/// Five blocks of ten frames.
void write_five_blocks(Draft& draft, const std::string& device = "a") {
  draft.writer.begin_stream(0, port_schema(device, {{.name = "x"}, {.name = "y"}}));
  for (std::uint64_t i = 0; i < 50; ++i) {
    draft.writer.frames(0, frame_at(i, kMicrosecond, {i * i, 7}).block());
    if (i % 10 == 9) draft.writer.flush();
  }
  draft.writer.close();
}

TEST(Capture, GivesBackEveryFrameOfStreamsThatComeAndGo) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937_64 random(seed);
    const std::vector streams{random_stream(random, "a"), random_stream(random, "b"), random_stream(random, "a")};
    Draft draft;
    draft.writer.begin_stream(5, streams[0].schema);
    draft.writer.begin_stream(9, streams[1].schema);
    for (const Frame& frame : streams[0].frames) draft.writer.frames(5, frame.block());
    draft.writer.end_stream(5);
    draft.writer.begin_stream(6, streams[2].schema);
    for (std::size_t i = 0; i < 2500; ++i) {
      if (i < streams[1].frames.size()) draft.writer.frames(9, streams[1].frames[i].block());
      if (i < streams[2].frames.size()) draft.writer.frames(6, streams[2].frames[i].block());
    }
    draft.writer.close();
    const Played played = play_bytes(draft.bytes());
    EXPECT_TRUE(played.streams == streams) << "seed " << seed;
    EXPECT_TRUE(played.contents.complete && played.contents.warnings.empty());
  }
}

TEST(Capture, TakesUnderAByteAValueWhenHalfItsCountersAreBusy) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same on every run.
  Draft draft;
  draft.writer.begin_stream(0, port_schema("a", std::vector<Counter>(42, {.name = "c"})));
  std::vector<std::uint64_t> values(42, std::uint64_t{1} << 50);
  for (std::uint64_t i = 0; i < 5000; ++i) {
    for (std::size_t c = 0; c < values.size(); c += 2) values[c] += c % 4 == 0 ? random() % 25'000 : random() % 7;
    draft.writer.frames(0, frame_at(i, 2 * kMicrosecond, values).block());
  }
  draft.writer.close();
  EXPECT_LT(draft.bytes().size(), 5000 * values.size());
}

TEST(Capture, KeepsItsEventsAndTheWorstStateOfEachClock) {
  Draft draft;
  const capture::Event event{kEpoch, "cnp_sent > 0", "a", "a/1/bar", kEpoch - 2, kEpoch + 1};
  draft.writer.note(event);
  for (const capture::HostClock& clock : std::vector<capture::HostClock>{
           {"a", "tsc", true, 5, 90}, {"b", "tsc", true, 1, 1}, {"a", "tsc", true, 8, 20}, {"b", "hpet", false}}) {
    draft.writer.note(clock);
  }
  draft.writer.close();
  const capture::Contents contents = play_bytes(draft.bytes()).contents;
  EXPECT_EQ(contents.events, std::vector{event});
  EXPECT_EQ(contents.clocks, (std::vector<capture::HostClock>{{"a", "tsc", true, 8, 90}, {"b", "hpet", false}}));
}

TEST(Capture, CutAtAnyByteYieldsEveryFinishedBlockAndSaysThatTheRestIsGone) {
  Draft draft;
  write_five_blocks(draft);
  const std::string whole = draft.bytes();
  std::size_t length = 0;
  std::uint64_t frames = 0;
  for (const std::string& record : draft.records) {
    for (const std::size_t end = length + record.size(); length < end; ++length) {
      if (length < capture::kMarker.size()) continue;
      const capture::Contents contents = play_bytes(whole.substr(0, length)).contents;
      ASSERT_EQ(contents.frames, frames) << length;
      ASSERT_TRUE(!contents.complete && says(contents, "not closed")) << length;
    }
    if (capture::header_at(record)->type == RecordType::block) frames += 10;
  }
}

TEST(Capture, AnyDamagedByteCostsAtMostOneBlockAndNeverChangesAValue) {
  Draft draft;
  write_five_blocks(draft);
  const std::string whole = draft.bytes();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= static_cast<char>(1 << at % 8);
    const Played played = play_bytes(damaged);
    ASSERT_FALSE(played.contents.complete) << at;
    ASSERT_GE(played.contents.frames, 40) << at;
    for (const Frame& frame : played.streams.at(0).frames)
      ASSERT_EQ(frame.values[0], frame.header.seq * frame.header.seq);
  }
}

TEST(Capture, CountsTheFramesOfAMissingBlockAsLostAndNamesTheirTimes) {
  Draft draft;
  write_five_blocks(draft);
  draft.records[draft.find(RecordType::block, 2)].clear();
  const Played played = play_bytes(draft.bytes());
  EXPECT_EQ(played.streams.at(0).frames.at(20).header.lost, 10);
  EXPECT_TRUE(says(played.contents, "a/1/test lacks 10 samples between time_ns 1798196400000019000 and"));
}

TEST(Capture, FilesJoinedWithCatPlayOneAfterTheOtherEvenIfTheFirstIsCutShort) {
  Draft first;
  Draft second;
  write_five_blocks(first, "a");
  write_five_blocks(second, "b");
  const std::string cut = first.bytes().substr(0, first.bytes().size() - sizeof(capture::RecordHeader) - 5);
  const Played played = play_bytes(cut + second.bytes());
  ASSERT_EQ(played.streams.size(), 2);
  EXPECT_EQ(played.streams[0].frames.size(), 40);
  EXPECT_EQ(played.streams[1].frames.size(), 50);
}

TEST(Capture, SkipsRecordsOfALaterVersionsTypes) {
  const std::string bytes = capture::make_record(RecordType::start, 0, "") +
                            capture::make_record(static_cast<RecordType>(99), 1, "news") +
                            capture::make_record(RecordType::end, 2, "");
  EXPECT_TRUE(play_bytes(bytes).contents.complete);
}

TEST(Capture, NonsenseUnderGoodChecksumsIsSkippedOrPlayedWithinTheRules) {
  Draft draft;
  write_five_blocks(draft);
  const std::size_t index = draft.find(RecordType::block, 1);
  const std::string payload = draft.records[index].substr(sizeof(capture::RecordHeader));
  constexpr std::size_t kPrefix = 16;
  std::string columns;
  capture::decompress(payload.substr(kPrefix), 1000, columns);
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same on every run.
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string plain = payload.substr(0, kPrefix) + columns;
    plain[sizeof(capture::StreamKey) + random() % (plain.size() - sizeof(capture::StreamKey))] =
        static_cast<char>(random());
    std::string forged = plain.substr(0, kPrefix);
    capture::compress(plain.substr(kPrefix), forged);
    draft.records[index] = capture::make_record(RecordType::block, static_cast<std::uint32_t>(index), forged);
    const Played played = play_bytes(draft.bytes());
    ASSERT_TRUE(
        std::ranges::is_sorted(played.streams.at(0).frames, {}, [](const Frame& f) { return f.header.time_ns; }));
    refused += says(played.contents, "was skipped") ? 1 : 0;
  }
  EXPECT_GT(refused, 100);
}

}  // namespace
}  // namespace rdmascope::test

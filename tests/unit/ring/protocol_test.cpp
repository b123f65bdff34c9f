#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <random>
#include <thread>
#include <utility>

#include "engine/ring/files.h"
#include "engine/ring/reader.h"
#include "engine/ring/sizing.h"
#include "tests/unit/ring/harness.h"

namespace rdmascope::ring {
namespace {

/// A reader that checks every frame, and that received plus lost never leaves a gap.
struct Checker {
  explicit Checker(const std::string& path) : reader(path) { reader.seek_first(); }

  bool next() {
    if (!reader.next({&header, values.data(), flags.data(), &pma})) return false;
    ++received;
    lost += header.lost;
    sound = sound && is_whole(header.seq, header.time_ns, values, flags) &&
            reader.geometry().first_seq + received + lost == header.seq + 1;
    return true;
  }
  std::uint64_t drain() {
    const std::uint64_t before = received;
    while (next()) {
    }
    return received - before;
  }

  Reader reader;
  FrameHeader header;
  std::vector<std::uint64_t> values = std::vector<std::uint64_t>(reader.schema().counters.size());
  std::vector<Flags> flags = std::vector<Flags>(values.size(), 0xff);
  PmaView pma;
  std::uint64_t received = 0;
  std::uint64_t lost = 0;
  bool sound = true;
};

class Ring : public RingTest {
 protected:
  [[nodiscard]] bool ring_appears() const {
    return eventually([&] { return id_of(ring_file()).has_value(); });
  }
};

TEST_F(Ring, CarriesEveryPartOfAFrameAtAnyWidth) {
  const Directory directory(rings_);
  for (const std::size_t width : {1, 4, 7, 8, 9, 42, 64, 65, 1000}) {
    Schema schema = test_schema("nic0/1/test", width);
    schema.pma_view = width % 2 == 1;
    TestWriter writer(directory, schema, 6, 100);
    Checker checker(ring_file());
    EXPECT_EQ(checker.reader.schema(), schema);
    EXPECT_FALSE(checker.next());
    for (std::uint64_t seq = 100; seq < 140; ++seq) {
      writer.write();
      ASSERT_EQ(checker.drain(), 1U);
      Flags any = 0;
      for (const Flags flag : checker.flags) any |= flag;
      EXPECT_EQ(checker.header.flags, any);
      EXPECT_EQ(checker.header.read_ns, 700);
      EXPECT_EQ(checker.header.missed, seq % 4 == 1 ? 2U : 0U);
      EXPECT_EQ(checker.pma.known, schema.pma_view ? 0x20001U : 0U);
      EXPECT_EQ(checker.pma.values.back(), schema.pma_view ? seq : 0U);
    }
    EXPECT_TRUE(checker.sound) << width;
  }
}

TEST_F(Ring, ReportsExactlyHowManyFramesALappedReaderMissed) {
  const Directory directory(rings_);
  TestWriter writer(directory, test_schema(), 10);
  Checker checker(ring_file());
  for (const std::uint64_t burst : {9, 10, 11, 12, 21, 22, 23, 1000, 1}) {
    const std::uint64_t lost_before = checker.lost;
    writer.write(burst);
    EXPECT_EQ(checker.drain(), std::min<std::uint64_t>(burst, 10));
    EXPECT_EQ(checker.lost - lost_before, burst - std::min<std::uint64_t>(burst, 10));
  }
  EXPECT_TRUE(checker.sound);
}

TEST_F(Ring, GivesReadersInOtherProcessesNoTornFrameAndCountsAllTheyMiss) {
  const Directory directory(rings_);
  TestWriter writer(directory, test_schema("nic0/1/test", 100), 3);
  const auto read_to_the_end = [&] {
    Checker checker(ring_file());
    while (checker.next() || checker.reader.status().state != WriterState::stopped) {
    }
    checker.drain();
    return checker.sound && checker.received + checker.lost == checker.reader.status().published;
  };
  Child first(read_to_the_end);
  Child second(read_to_the_end);
  Child sleeper(read_to_the_end);
  sleeper.suspend();  // Which holds up nobody.
  writer.write(100000);
  writer.mark_stopped();
  sleeper.resume();
  for (Child* child : {&first, &second, &sleeper}) EXPECT_EQ(child->wait(), 0);
}

TEST_F(Ring, GivesAWholeLatestFrameWhileAnotherThreadWrites) {
  const Directory directory(rings_);
  TestWriter writer(directory, test_schema(), 3);
  Checker checker(ring_file());
  const Destination to{&checker.header, checker.values.data(), checker.flags.data()};
  EXPECT_FALSE(checker.reader.latest(to));
  const std::jthread thread([&] { writer.write(100000); });
  for (std::uint64_t newest = 0; newest < 99999;) {
    if (!checker.reader.latest(to)) continue;
    ASSERT_TRUE(is_whole(checker.header.seq, checker.header.time_ns, checker.values, checker.flags));
    ASSERT_GE(checker.header.seq, std::exchange(newest, checker.header.seq));
  }
}

TEST_F(Ring, ReturnsNoPartOfAFrameWhoseWriterWasKilledInsideIt) {
  Child child([&] {
    const Directory directory(rings_);
    TestWriter writer(directory, test_schema("nic0/1/test", 64), 7);
    writer.write(20);
    // Half of the next frame's values are in a page that cannot be read, and the fault becomes a SIGKILL.
    const std::size_t page = ::getpagesize();
    auto* pages = static_cast<char*>(::mmap(nullptr, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ::mprotect(pages + page, page, PROT_NONE);
    (void)std::signal(SIGSEGV, [](int) { (void)std::raise(SIGKILL); });
    writer.publish({.values = reinterpret_cast<std::uint64_t*>(pages + page) - 32});
    return false;
  });
  ASSERT_EQ(child.wait(), -SIGKILL);
  Checker checker(ring_file());
  EXPECT_EQ(checker.drain(), 7U);
  EXPECT_TRUE(checker.sound);
  EXPECT_EQ(checker.header.seq, 19U);
  const WriterStatus status = checker.reader.status();
  EXPECT_EQ(status.state, WriterState::killed);
  EXPECT_EQ(status.published, 20U);
  EXPECT_EQ(status.pid, child.pid());
  EXPECT_FALSE(checker.reader.damaged());
}

TEST_F(Ring, AccountsForEveryFrameWhereverTheWriterIsStoppedOrKilled) {
  for (int round = 0; round < 20; ++round) {
    ::unlink(ring_file().c_str());
    Child child([&]() -> bool { flood(15); });
    ASSERT_TRUE(ring_appears());
    Checker checker(ring_file());
    for (const bool fatal : {false, false, true}) {
      ASSERT_TRUE(eventually([&] { return checker.next(); }));
      fatal ? (void)child.kill() : child.suspend();
      checker.drain();
      EXPECT_EQ(checker.received + checker.lost, checker.reader.status().published);
      if (!fatal) child.resume();
    }
    EXPECT_TRUE(checker.sound);
    EXPECT_FALSE(checker.reader.damaged());
    EXPECT_EQ(checker.reader.status().state, WriterState::killed);
  }
}

TEST_F(Ring, TellsALiveWriterFromAStalledOrKilledOne) {
  Child child([&]() -> bool { flood(63); });
  ASSERT_TRUE(ring_appears());
  const Reader reader(ring_file());
  const auto becomes = [&](WriterState state) { return eventually([&] { return reader.status().state == state; }); };
  EXPECT_TRUE(becomes(WriterState::live));
  child.suspend();
  EXPECT_TRUE(becomes(WriterState::stalled));
  child.resume();
  EXPECT_TRUE(becomes(WriterState::live));
  child.kill();

  // A reader may lock the file too, and must not pass for its writer.
  const Fd file = open_to_read(ring_file());
  struct flock lock = {.l_type = F_RDLCK};
  ASSERT_EQ(::fcntl(file.get(), F_OFD_SETLK, &lock), 0);
  EXPECT_EQ(reader.status().state, WriterState::killed);
}

TEST_F(Ring, KeepsItsLastFramesAndHealthAfterACleanStop) {
  {
    const Directory directory(rings_);
    TestWriter writer(directory, test_schema("nic0/1/test", 2));
    writer.set_cpu(5);
    writer.set_clock_ahead(77);
    writer.set_origins(std::vector<std::uint64_t>{8, 9});
    writer.write(8);
    EXPECT_EQ(writer.status().missed_deadlines, 4U);
  }
  Checker checker(ring_file());
  EXPECT_EQ(checker.drain(), 8U);
  const WriterStatus status = checker.reader.status();
  EXPECT_EQ(status.state, WriterState::stopped);
  EXPECT_EQ(status.cpu, 5);
  EXPECT_EQ(status.clock_ahead_ns, 77);
  EXPECT_EQ(status.missed_deadlines, 4U);
  checker.reader.origins(checker.values);
  EXPECT_EQ(checker.values, (std::vector<std::uint64_t>{8, 9}));
}

TEST_F(Ring, SurvivesTruncationAtAnyLengthAtBothEnds) {
  const Directory directory(rings_);
  for (const off_t length : {0, 100, 4096, 5000, 5064, 40000}) {
    TestWriter writer(directory, test_schema(), 1000);
    Checker checker(ring_file());
    writer.write(500);
    EXPECT_TRUE(writer.intact());
    ASSERT_EQ(::truncate(ring_file().c_str(), length), 0);
    checker.drain();
    writer.write(2000);
    checker.drain();
    (void)checker.reader.status();
    EXPECT_TRUE(checker.sound) << length;
    EXPECT_TRUE(checker.reader.damaged());
    EXPECT_FALSE(writer.intact());
    EXPECT_EQ(writer.status().published, 2500U);
    EXPECT_SAYS(error_of([&] { Reader{ring_file()}; }), "it is damaged");
  }
}

TEST_F(Ring, RemovesItsFileUnlessASuccessorHasTakenTheName) {
  const Directory directory(rings_);
  TestWriter first(directory, test_schema());
  const Reader reader(ring_file());
  EXPECT_EQ(reader.fate(), Reader::Fate::current);
  TestWriter second(directory, test_schema());
  EXPECT_FALSE(first.intact());
  first.remove();
  EXPECT_EQ(reader.fate(), Reader::Fate::replaced);
  second.remove();
  EXPECT_EQ(reader.fate(), Reader::Fate::removed);
}

TEST_F(Ring, SaysWhyItRefusesAFile) {
  const Directory directory(rings_);
  const auto refusal = [&](const std::string& path) { return error_of([&] { Reader{path}; }); };
  const auto refusal_after = [&](const std::string& bytes, off_t offset) {
    const TestWriter writer(directory, test_schema());
    write_file(ring_file(), bytes, offset);
    return refusal(ring_file());
  };
  using layout::Geometry;
  EXPECT_SAYS(refusal_after("hello", 0), ring_file() + ": it is not an rdmascope ring");
  EXPECT_SAYS(refusal_after("\2", offsetof(Geometry, major)), "it uses layout 2, and this reader knows layout 1");
  EXPECT_SAYS(refusal_after("\7", offsetof(Geometry, minor)), "no error");
  EXPECT_SAYS(refusal_after("\xff\xff\xff", offsetof(Geometry, slot_count) + 5), "its slots lie outside it");
  EXPECT_SAYS(refusal_after("\xff\xff\xff", offsetof(Geometry, schema_bytes)), "its schema lies outside it");
  ASSERT_EQ(::mkfifo((scratch_ + "/fifo").c_str(), 0600), 0);
  EXPECT_SAYS(refusal(scratch_ + "/fifo"), "not a regular file");
  ASSERT_EQ(::symlink(ring_file().c_str(), (scratch_ + "/link").c_str()), 0);
  EXPECT_SAYS(refusal(scratch_ + "/link"), "symbolic link");
}

TEST_F(Ring, NeitherCrashesNorHangsWhicheverWordOfItsFileIsWrong) {
  const Directory directory(rings_);
  Schema schema = test_schema("nic0/1/test", 2);
  schema.pma_view = true;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  int refused = 0;
  for (off_t offset = 0, size = 1; offset < size; offset += 8) {
    for (const std::uint64_t word : {std::uint64_t{0}, ~std::uint64_t{0}, random() % 256, random()}) {
      TestWriter writer(directory, schema, 3);
      writer.write(6);
      size = size_of(open_to_read(ring_file()));
      write_file(ring_file(), std::string(reinterpret_cast<const char*>(&word), sizeof word), offset);
      const std::string error = error_of([&] {
        Checker checker(ring_file());
        EXPECT_LE(checker.drain(), 4U);
        (void)checker.reader.latest({&checker.header, checker.values.data(), checker.flags.data(), &checker.pma});
        (void)checker.reader.status();
        (void)checker.reader.damaged();
        checker.reader.origins(checker.values);
      });
      refused += error.starts_with("cannot attach") ? 1 : 0;
    }
  }
  EXPECT_GT(refused, 30);
}

TEST_F(Ring, IsMappedReadOnlyAndWrittenWithoutPageFaults) {
  const Directory directory(rings_);
  const auto faults = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
  };
  {
    TestWriter writer(directory, test_schema(), 20000);
    writer.write(10);
    const auto before = faults();
    writer.write(20000);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // Their shadow memory takes faults.
    EXPECT_LT(faults() - before, 100);                               // Of 1250 pages. The kernel may move a few.
#endif
    (void)before;
  }
  const Reader reader(ring_file());
  std::string maps(1 << 20, '\0');
  const Fd file = open_to_read("/proc/self/maps");
  for (ssize_t size = 0, part = 1; part > 0; size += part) part = ::read(file.get(), &maps[size], maps.size() - size);
  const std::size_t line = maps.rfind('\n', maps.find(ring_file()));
  EXPECT_EQ(maps.substr(maps.find(' ', line) + 1, 4), "r--s");
}

TEST(RingSize, IsHalfASecondWithinLimits) {
  EXPECT_EQ(default_slot_count(100 * kMicrosecond, 448), 5000U);
  EXPECT_EQ(default_slot_count(10 * kMicrosecond, 512), (8U << 20) / 512);
  EXPECT_EQ(default_slot_count(kMicrosecond, 512), (32U << 20) / 512);
  EXPECT_EQ(default_slot_count(kSecond, 512), 1024U);
  EXPECT_EQ(default_slot_count(kSecond, 8192), 128U);
  EXPECT_EQ(default_slot_count(kSecond, 1 << 17), 64U);
}

}  // namespace
}  // namespace rdmascope::ring

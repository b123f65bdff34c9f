#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <deque>
#include <set>

#include "engine/ring/files.h"
#include "engine/ring/reader.h"
#include "tests/unit/ring/harness.h"

namespace rdmascope::ring {
namespace {

constexpr uid_t kStranger = 54321;

class RingDirectory : public RingTest {
 protected:
  [[nodiscard]] static std::string refusal(const std::string& path) {
    return error_of([&] { Directory{path}; });
  }
  [[nodiscard]] std::string make(const std::string& name, mode_t mode) const {
    std::string path = scratch_ + '/' + name;
    EXPECT_TRUE(::mkdir(path.c_str(), 0) == 0 && ::chmod(path.c_str(), mode) == 0);
    return path;
  }
};

bool become(uid_t user, gid_t group) {
  return ::setgroups(0, nullptr) == 0 && ::setgid(group) == 0 && ::setuid(user) == 0;
}

/// Gives the calling child an empty /run and a /dev/shm of `size`, which no other process sees.
bool mount_own_memory(const std::string& size) {
  return ::unshare(CLONE_NEWNS) == 0 && ::mount("none", "/", "none", MS_REC | MS_PRIVATE, nullptr) == 0 &&
         ::mount("tmpfs", "/dev/shm", "tmpfs", 0, ("mode=1777,size=" + size).c_str()) == 0 &&
         ::mount("tmpfs", "/run", "tmpfs", 0, "mode=755") == 0;
}

/// Runs `checks` in a child that has its own /run and /dev/shm.
void with_own_memory(const std::string& size, const std::function<void()>& checks) {
  constexpr int kCannotMount = 77;
  const int status = Child([&] {
                       if (!mount_own_memory(size)) ::_exit(kCannotMount);
                       checks();
                       (void)std::fflush(stdout);
                       return !testing::Test::HasFailure();
                     }).wait();
  if (status == kCannotMount) GTEST_SKIP() << "it needs root, to mount a tmpfs in a namespace of its own";
  EXPECT_EQ(status, 0);
}

TEST_F(RingDirectory, RefusesASecondEngineAndLeavesTheFirstUnharmed) {
  Child first([&]() -> bool { flood(63); });
  ASSERT_TRUE(eventually([&] { return id_of(ring_file()).has_value(); }));
  const Reader reader(ring_file());
  EXPECT_SAYS(refusal(rings_), "another engine (process " + std::to_string(first.pid()) + ") is already publishing");
  EXPECT_EQ(reader.fate(), Reader::Fate::current);
  EXPECT_TRUE(engine_running_in(rings_));
}

TEST_F(RingDirectory, NeedsNoCleaningAfterAKillAndKeepsTheUsersOwnFiles) {
  Child first([&]() -> bool { flood(63); });
  ASSERT_TRUE(eventually([&] { return id_of(ring_file()).has_value(); }));
  first.kill();
  EXPECT_FALSE(engine_running_in(rings_));
  write_file(rings_ + "/.draft-abcdef", "half made");
  write_file(rings_ + "/wedding.ring", "not one of ours");

  const Directory second(rings_);
  EXPECT_TRUE(engine_running_in(rings_));
  EXPECT_EQ(list_directory(rings_), (std::vector<std::string>{".engine", ".engine.lock", "wedding.ring"}));
}

TEST_F(RingDirectory, ComesBackIfSomeoneDeletesIt) {
  const Directory directory(scratch_ + "/made/with/parents/");
  const TestWriter first(directory, test_schema());
  for (const std::string& name : list_directory(directory.path())) ::unlink((directory.path() + '/' + name).c_str());
  ASSERT_EQ(::rmdir(directory.path().c_str()), 0);
  EXPECT_FALSE(first.intact());

  const TestWriter second(directory, test_schema());
  EXPECT_TRUE(second.intact());
  EXPECT_TRUE(engine_running_in(directory.path()));
  EXPECT_SAYS(refusal(directory.path()), "another engine");
}

TEST_F(RingDirectory, GivesEveryStreamNameAFileOfItsOwn) {
  const Directory directory(rings_);
  const std::string long_name(1000, 'x');
  const std::set<std::string> names{"a/1/b",         "a+1+b",        "a%2b1%2bb", "../up",
                                    ".engine",       "..",           "é \n\x1b*", std::string("a\0b", 3),
                                    long_name + '1', long_name + '2'};
  for (const std::string& name : names) TestWriter(directory, test_schema(name));
  std::set<std::string> found;
  for (const std::string& file : list_rings(rings_)) found.insert(Reader(rings_ + '/' + file).schema().name);
  EXPECT_EQ(found, names);
}

TEST_F(RingDirectory, RefusesAPlaceThatOthersCouldWriteToOrReplace) {
  EXPECT_SAYS(refusal(make("open", 0777)), "other users can write to it");
  EXPECT_SAYS(refusal(make("group", 0770)), "other users can write to it");
  EXPECT_SAYS(refusal(scratch_ + "/open/rings"), "other users can replace what is in " + scratch_ + "/open/");
  EXPECT_EQ(refusal(make("sticky", 01777) + "/rings"), "no error");
  ASSERT_EQ(::symlink("open/rings", (scratch_ + "/exposed").c_str()), 0);
  EXPECT_SAYS(refusal(scratch_ + "/exposed"), "other users can replace");
  ASSERT_EQ(::symlink("sticky/rings", (scratch_ + "/safe").c_str()), 0);
  EXPECT_EQ(refusal(scratch_ + "/safe"), "no error");
  write_file(scratch_ + "/file", "text");
  EXPECT_SAYS(refusal(scratch_ + "/file"), "it is not a directory");
  EXPECT_SAYS(error_of([&] { Directory(rings_, "no such group"); }), "there is no group 'no such group'");
}

TEST_F(RingDirectory, RefusesADirectoryOrLinkThatAnotherUserMadeFirst) {
  if (::geteuid() != 0) GTEST_SKIP() << "it needs root, to make another user's files";
  ASSERT_EQ(::chown(make("theirs", 0755).c_str(), kStranger, kStranger), 0);
  EXPECT_SAYS(refusal(scratch_ + "/theirs"), "belongs to user 54321");
  EXPECT_SAYS(refusal(scratch_ + "/theirs/ours"), "belongs to user 54321");
  ASSERT_EQ(::symlink(make("ours", 0700).c_str(), rings_.c_str()), 0);
  ASSERT_EQ(::lchown(rings_.c_str(), kStranger, kStranger), 0);
  EXPECT_SAYS(refusal(rings_), "belongs to user 54321");
  EXPECT_TRUE(list_directory(scratch_ + "/ours").empty());
}

TEST_F(RingDirectory, LetsItsGroupReadAndNobodyElseDoAnything) {
  if (::geteuid() != 0) GTEST_SKIP() << "it needs root, to act as other users";
  ASSERT_EQ(::chmod(scratch_.c_str(), 0755), 0);
  const mode_t old_mask = ::umask(0);
  const Directory directory(rings_, "777");
  const TestWriter writer(directory, test_schema());
  ::umask(old_mask);
  const auto opens = [](const std::string& path, int how) {
    return static_cast<bool>(Fd(::open(path.c_str(), how, 0)));
  };

  Child member([&] {
    return become(kStranger, 777) && Reader(ring_file()).status().state != WriterState::killed &&
           engine_running_in(rings_) && !opens(ring_file(), O_WRONLY) && !opens(rings_ + "/.engine.lock", O_RDONLY) &&
           !opens(rings_ + "/new.ring", O_CREAT) && ::unlink(ring_file().c_str()) != 0;
  });
  EXPECT_EQ(member.wait(), 0);
  Child outsider([&] {
    return become(kStranger, 778) && error_of([&] { Reader{ring_file()}; }).find("--group") != std::string::npos;
  });
  EXPECT_EQ(outsider.wait(), 0);
}

TEST_F(RingDirectory, SharesASmallDevShmAndSaysWhenItIsFull) {
  with_own_memory("4m", [] {
    const Directory directory("/dev/shm/rings");
    std::deque<Writer> writers;
    const std::string error = error_of([&] {
      while (writers.size() < 1000) {
        Schema schema = test_schema("nic" + std::to_string(writers.size()) + "/1/test", 42);
        schema.period_ns = kMicrosecond;  // Each would like 32 MiB.
        writers.emplace_back(directory, schema, Writer::Options{});
      }
    });
    EXPECT_GT(writers.size(), 20U);
    EXPECT_SAYS(error, "No space left on device; free some space, enlarge it (--shm-size in Docker)");
    EXPECT_EQ(list_directory(directory.path()).size(), writers.size() + 2);

    const std::vector<std::uint64_t> values(42);
    for (int i = 0; i < 2000; ++i) writers.front().publish({.values = values.data()});
    EXPECT_TRUE(writers.front().intact());
  });
}

TEST_F(RingDirectory, ThatIsPrivateGoesWithItsOwnerOrWithTheNext) {
  with_own_memory("16m", [] {
    const auto count = [] { return list_directory("/dev/shm").size(); };
    {
      const auto running = Directory::make_private();
      const TestWriter writer(*running, test_schema());
      Child killed([] {
        const auto directory = Directory::make_private();
        const TestWriter doomed(*directory, test_schema());
        return std::raise(SIGKILL) == 0;
      });
      EXPECT_EQ(killed.wait(), -SIGKILL);
      EXPECT_EQ(count(), 2U);
      (void)Directory::make_private();
      EXPECT_EQ(count(), 1U);
      EXPECT_TRUE(writer.intact());
    }
    EXPECT_EQ(count(), 0U);
  });
}

TEST_F(RingDirectory, ByDefaultIsFoundOnlyIfItsEngineRunsAndNobodyPlantedIt) {
  with_own_memory("16m", [] {
    EXPECT_EQ(default_directory_for_writing(), "/run/rdmascope");
    {
      const Directory own("/dev/shm/rdmascope-0");
      EXPECT_EQ(find_default_engine(), own.path());
      {
        const Directory system("/run/rdmascope");
        EXPECT_EQ(find_default_engine(), system.path());
      }
      EXPECT_EQ(find_default_engine(), own.path());
      EXPECT_EQ(::chown(own.path().c_str(), kStranger, kStranger), 0);
      EXPECT_EQ(find_default_engine(), "");
    }
    EXPECT_TRUE(become(kStranger, kStranger));
    EXPECT_EQ(default_directory_for_writing(), "/dev/shm/rdmascope-54321");
  });
}

}  // namespace
}  // namespace rdmascope::ring

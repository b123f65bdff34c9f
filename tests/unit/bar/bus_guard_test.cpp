#include "engine/base/bus_guard.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <vector>

#include "engine/base/fd.h"

namespace rdmascope {
namespace {

const std::size_t kPage = ::sysconf(_SC_PAGESIZE);

/// Pages that hold 7 until their file is cut short.
class Pages {
 public:
  explicit Pages(std::size_t count) : size_(count * kPage) {
    EXPECT_EQ(::ftruncate(file_.get(), size_), 0);
    start_ = static_cast<char*>(::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0));
    for (std::size_t page = 0; page < count; ++page) *at(page) = 7;
  }
  ~Pages() { ::munmap(start_, size_); }

  [[nodiscard]] char* at(std::size_t page) const { return start_ + page * kPage; }
  [[nodiscard]] int load(std::size_t page) const { return *static_cast<volatile char*>(at(page)); }
  void truncate() const { EXPECT_EQ(::ftruncate(file_.get(), 0), 0); }

 private:
  Fd file_{::memfd_create("pages", MFD_CLOEXEC)};
  std::size_t size_;
  char* start_;
};

TEST(BusGuard, TripsAloneAmongThousandsAndReadsZerosFromThenOn) {
  constexpr std::size_t kGuards = 2000;
  const Pages pages(kGuards);
  std::vector<BusGuard> guards;
  for (std::size_t page = 0; page < kGuards; ++page) guards.emplace_back(pages.at(page), kPage);
  EXPECT_EQ(pages.load(1500), 7);
  pages.truncate();

  EXPECT_EQ(pages.load(1500), 0);
  for (std::size_t page = 0; page < kGuards; ++page) EXPECT_EQ(guards[page].tripped(), page == 1500) << page;
  guards.clear();
  for (std::size_t page = 0; page < kGuards; ++page) EXPECT_FALSE(guards.emplace_back(pages.at(page), kPage).tripped());
}

TEST(BusGuard, LetsAFaultAtAnotherAddressEndTheProcess) {
  const Pages pages(2);
  const BusGuard guard(pages.at(0), kPage);
  { const BusGuard ended(pages.at(1), kPage); }
  pages.truncate();
  EXPECT_EXIT((void)pages.load(1), testing::KilledBySignal(SIGBUS), "");
}

TEST(BusGuard, HandsAFaultAtAnotherAddressToTheEarlierHandler) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, in which no guard has been made yet.
  const auto fault = [] {
    (void)std::signal(SIGBUS, [](int) { ::_exit(42); });
    const Pages pages(2);
    const BusGuard guard(pages.at(0), kPage);
    pages.truncate();
    if (pages.load(0) == 0 && guard.tripped()) (void)::write(STDERR_FILENO, "survived", 8);
    (void)pages.load(1);
  };
  EXPECT_EXIT(fault(), testing::ExitedWithCode(42), "survived");
}

}  // namespace
}  // namespace rdmascope

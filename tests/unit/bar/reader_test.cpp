#include "pmd/bar/reader.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <functional>

#include "engine/model/catalog.h"
#include "pmd/bar/bar.h"
#include "tests/support/bar_tree.h"

namespace rdmascope::pmd::bar {
namespace {

const std::uint32_t kPage = ::sysconf(_SC_PAGESIZE);

// A page for each register, and two for the wide one when it is read in halves.
const std::uint32_t kNarrow = 0;
const std::uint32_t kFull = kPage;
const std::uint32_t kWide = 2 * kPage;
const std::uint32_t kHalves = 4 * kPage - 4;
const std::uint32_t kStatus = 5 * kPage;
constexpr std::string_view kPageNames = "nfwlhS";

constexpr std::uint32_t kResetting = 0x1;
constexpr std::uint32_t kOneCoreReset = 0x10;
constexpr std::uint64_t kOnes = ~std::uint64_t{0};

/// A device that can act between any two loads: every page but the one in use is unreadable, so each new load faults.
class SteppedNic {
 public:
  SteppedNic(Access access, const std::vector<Location>& locations) : raw(locations.size()), errors(locations.size()) {
    Family family = *find_family({0x8086, test::BarTree::kX722});
    family.access = access;
    family.status.offset = kStatus;
    driver_ = open_reader(bar_, family, locations);
  }

  void set32(std::uint32_t offset, std::uint32_t value) { std::memcpy(bar_->base() + offset, &value, sizeof value); }
  void set64(std::uint32_t offset, std::uint64_t value) { std::memcpy(bar_->base() + offset, &value, sizeof value); }

  /// One frame. `act` runs before each load and is given its number.
  ReadResult read(std::function<void(std::size_t load)> act = [](std::size_t) {}) {
    act_ = std::move(act);
    loads.clear();
    std::ranges::fill(errors, 0);
    struct sigaction stepping {};
    struct sigaction earlier {};
    stepping.sa_sigaction = [](int, siginfo_t* info, void*) { current_->step(static_cast<std::byte*>(info->si_addr)); };
    stepping.sa_flags = SA_SIGINFO;
    current_ = this;
    ::sigaction(SIGSEGV, &stepping, &earlier);
    protect(PROT_NONE);
    const ReadResult result = driver_->read(raw, errors);
    protect(PROT_READ | PROT_WRITE);
    ::sigaction(SIGSEGV, &earlier, nullptr);
    return result;
  }

  [[nodiscard]] std::string explain(ReadResult result) const { return driver_->explain(result); }

  std::vector<std::uint64_t> raw;
  std::vector<std::uint8_t> errors;
  std::string loads;  ///< The last frame's, as letters of kPageNames. Two in a row from one page show as one.

 private:
  void protect(int protection) { ::mprotect(bar_->base(), bar_->size(), protection); }

  void step(const std::byte* address) {
    const std::size_t page = (address - bar_->base()) / kPage;
    protect(PROT_READ | PROT_WRITE);
    act_(loads.size());
    loads += kPageNames.at(page);
    protect(PROT_NONE);
    ::mprotect(bar_->base() + page * kPage, kPage, PROT_READ);
  }

  static inline SteppedNic* current_ = nullptr;
  std::shared_ptr<Mapping> bar_ = std::make_shared<Mapping>(kPageNames.size() * kPage);
  std::unique_ptr<Driver> driver_;
  std::function<void(std::size_t)> act_;
};

using Values = std::vector<std::uint64_t>;

/// Three counters, read once already.
struct RunningNic : SteppedNic {
  RunningNic() : SteppedNic(Access::whole, {{kNarrow, 24}, {kFull, 32}, {kWide, 48}}) {
    set_counters(100, 200, 300);
    EXPECT_EQ(read().outcome, Outcome::complete);
  }

  void set_counters(std::uint64_t narrow, std::uint64_t full, std::uint64_t wide) {
    set32(kNarrow, narrow);
    set32(kFull, full);
    set64(kWide, wide);
  }
};

constexpr std::size_t kLoadsInAFrame = 4;

TEST(BarFamily, IsFoundByVendorAndDeviceTogether) {
  static constexpr std::array<std::uint16_t, 1> kDevices{0x1592};
  const std::array others{Family{.name = "another vendor's", .vendor_id = 0x1234, .device_ids = kDevices}};
  EXPECT_EQ(find_family({0x1234, 0x1592}, others), others.data());
  EXPECT_EQ(find_family({0x8086, 0x1592}, others), nullptr);
  EXPECT_EQ(find_family({0x1234, 0x1592}), nullptr);
}

TEST(BarReader, LoadsEachRegisterOnceAndTheStatusOnce) {
  RunningNic nic;
  nic.set32(kStatus, 0xFC0C);  // The type of the last reset and the countdown to the next are not resets.
  const ReadResult result = nic.read();
  EXPECT_EQ(nic.loads, "nfwS");
  EXPECT_EQ(nic.raw, (Values{100, 200, 300}));
  EXPECT_FALSE(result.reset);
}

TEST(BarReader, DoesNotTakeResetsFromBeforeItStartedForNewOnes) {
  SteppedNic nic(Access::whole, {{kFull, 32}});
  nic.set32(kStatus, 2 * kOneCoreReset);
  EXPECT_FALSE(nic.read().reset);
  EXPECT_FALSE(nic.read().reset);
}

TEST(BarReader, NeverMixesValuesFromBeforeAndAfterAResetWhereverItFalls) {
  for (const std::uint32_t counted : {0x10, 0x40, 0x100}) {
    for (std::size_t moment = 0; moment < kLoadsInAFrame; ++moment) {
      RunningNic nic;
      const ReadResult result = nic.read([&](std::size_t load) {
        if (load != moment) return;
        nic.set_counters(1, 2, 3);
        nic.set32(kStatus, counted);
      });
      EXPECT_EQ(result.outcome, Outcome::complete);
      EXPECT_TRUE(result.reset) << moment;
      EXPECT_EQ(nic.raw, (Values{1, 2, 3})) << moment;
      EXPECT_FALSE(nic.read().reset);
    }
  }
}

TEST(BarReader, GivesNoValuesWhenASecondResetFallsInItsSecondLook) {
  RunningNic nic;
  nic.set32(kStatus, kOneCoreReset);
  const ReadResult result = nic.read([&](std::size_t load) {
    if (load == kLoadsInAFrame + 1) nic.set32(kStatus, 2 * kOneCoreReset);
  });
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_TRUE(nic.read().reset);
}

TEST(BarReader, LeavesADeviceAloneWhileItResetsAndReportsTheResetAfterwards) {
  RunningNic nic;
  nic.set32(kStatus, kResetting);
  EXPECT_EQ(nic.explain(nic.read()), "the device is being reset");
  EXPECT_EQ(nic.read().outcome, Outcome::failed);
  EXPECT_EQ(nic.loads, "S");

  nic.set32(kStatus, 0);  // Four resets bring the two-bit count round again.
  EXPECT_TRUE(nic.read().reset);
}

TEST(BarReader, NeverPassesOnTheAllOnesOfAnOutageWhereverItBeginsAndEnds) {
  for (std::size_t begin = 0; begin < kLoadsInAFrame; ++begin) {
    for (std::size_t end = begin + 1; end < 3 * kLoadsInAFrame; ++end) {
      RunningNic nic;
      const auto answer = [&](bool dead) {
        dead ? nic.set_counters(kOnes, kOnes, kOnes) : nic.set_counters(100, 200, 300);
        nic.set32(kStatus, dead ? kOnes : 0);
      };
      const ReadResult result = nic.read([&](std::size_t load) { answer(load >= begin && load < end); });
      if (result.outcome != Outcome::failed) {
        EXPECT_EQ(result.outcome, Outcome::complete);
        EXPECT_EQ(nic.raw, (Values{100, 200, 300})) << begin << ' ' << end;
      }
      answer(false);
      EXPECT_FALSE(nic.read().reset);  // Its counts are as they were: calling that a reset would add them again.
      EXPECT_EQ(nic.raw, (Values{100, 200, 300}));
    }
  }
}

TEST(BarReader, TellsCountsThatAnOutageTookFromOneThatWrappedDuringIt) {
  for (const auto& [after, reset] : {std::pair{Values{5, 0, 7}, true}, {Values{5, 2001, 3001}, false}}) {
    RunningNic nic;
    nic.set_counters(0xFFFF00, 2000, 3000);
    for (int frame = 0; frame < 32; ++frame) (void)nic.read();
    nic.set32(kStatus, UINT32_MAX);
    EXPECT_EQ(nic.read().outcome, Outcome::failed);
    nic.set32(kStatus, 0);
    nic.set_counters(after[0], after[1], after[2]);
    EXPECT_EQ(nic.read().reset, reset);
  }
}

TEST(BarReader, BelievesAllOnesFromALiveDeviceOnlyWhereThatIsAPossibleCount) {
  RunningNic nic;
  nic.set_counters(kOnes, kOnes, kOnes);
  EXPECT_EQ(nic.read().outcome, Outcome::partial);
  EXPECT_EQ(nic.errors, (std::vector<std::uint8_t>{EIO, 0, EIO}));
  EXPECT_EQ(nic.raw[1], UINT32_MAX);
}

TEST(BarReader, NeverTearsACounterThatItReadsInHalves) {
  constexpr std::uint64_t kBefore = 0x7'FFFF'FFF0;
  constexpr std::uint64_t kAfter = 0x8'0000'0010;
  for (std::size_t moment = 0; moment < 6; ++moment) {
    SteppedNic nic(Access::halves, {{kHalves, 48}});
    const ReadResult result = nic.read([&](std::size_t load) { nic.set64(kHalves, load < moment ? kBefore : kAfter); });
    EXPECT_EQ(result.outcome, Outcome::complete);
    EXPECT_TRUE(nic.raw[0] == kBefore || nic.raw[0] == kAfter) << moment << ": " << std::hex << nic.raw[0];
  }
}

TEST(BarReader, CallsACounterMissingIfItsHalvesNeverAgree) {
  SteppedNic nic(Access::halves, {{kHalves, 48}, {kFull, 32}});
  EXPECT_EQ(nic.read([&](std::size_t load) { nic.set64(kHalves, load << 32); }).outcome, Outcome::partial);
  EXPECT_EQ(nic.errors, (std::vector<std::uint8_t>{EIO, 0}));
}

TEST(BarReader, DrainsAClearOnReadPairLowHalfFirstAndOnlyOnce) {
  SteppedNic nic(Access::draining, {{kFull, 32}, {kHalves, 64}});
  nic.set32(kFull, UINT32_MAX);
  nic.set64(kHalves, 0x1'0000'0002);
  EXPECT_EQ(nic.read().outcome, Outcome::complete);
  EXPECT_EQ(nic.loads, "SflhS");
  EXPECT_EQ(nic.raw, (Values{UINT32_MAX, 0x1'0000'0002}));

  const ReadResult result = nic.read([&](std::size_t load) { nic.set32(kStatus, load < 2 ? 0 : kOnes); });
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_NE(nic.explain(result).find("all-ones"), std::string::npos);
}

TEST(BarSource, SurvivesSigbusAndMapsAfreshAfterwards) {
  const test::BarTree tree;
  const auto source = make_source(tree.options());
  const auto open = [&] {
    const Offer offer = source->survey(test::BarTree::device()).offers.at(0);
    return offer.open(std::span(offer.counters).first(1));
  };
  std::uint64_t raw = 0;
  std::uint8_t error = 0;
  const auto driver = open();
  EXPECT_EQ(driver->read({&raw, 1}, {&error, 1}).outcome, Outcome::complete);

  ASSERT_EQ(::truncate(tree.path("resource0").c_str(), 0), 0);
  const ReadResult result = driver->read({&raw, 1}, {&error, 1});
  EXPECT_EQ(result.outcome, Outcome::gone);
  EXPECT_NE(driver->explain(result).find("SIGBUS"), std::string::npos);

  ASSERT_EQ(::truncate(tree.path("resource0").c_str(), test::BarTree::kBarSize), 0);
  EXPECT_EQ(driver->read({&raw, 1}, {&error, 1}).outcome, Outcome::gone);
  EXPECT_EQ(open()->read({&raw, 1}, {&error, 1}).outcome, Outcome::complete);
}

TEST(BarSource, TellsItsNextDriverOfAResetThatFellBetweenTwo) {
  const test::BarTree tree;
  const auto source = make_source(tree.options());
  const auto first_read_tells_of_a_reset = [&] {
    const Offer offer = source->survey(test::BarTree::device()).offers.at(0);
    std::uint64_t raw = 0;
    std::uint8_t error = 0;
    return offer.open(std::span(offer.counters).first(1))->read({&raw, 1}, {&error, 1}).reset;
  };
  EXPECT_FALSE(first_read_tells_of_a_reset());
  tree.set32(0xB8188, kOneCoreReset);
  EXPECT_TRUE(first_read_tells_of_a_reset());
  EXPECT_FALSE(first_read_tells_of_a_reset());
}

TEST(BarSource, NamesTheCauseAndRemedyOfARefusedMapping) {
  for (const auto& [error, remedy] : {std::pair{EACCES, "root"}, {EPERM, "lockdown"}, {EINVAL, "iomem=relaxed"}}) {
    EXPECT_NE(std::string(MappingRefused("resource0", error).what()).find(remedy), std::string::npos) << remedy;
  }
}

TEST(BarTables, HoldOnlyCountersThatTheCatalogExplains) {
  for (const Family& family : families()) {
    for (const Block& block : family.blocks) {
      for (const Register& row : block.registers) {
        const Counter counter = catalog::describe(block.catalog, row.name());
        EXPECT_TRUE(counter.unit != Unit::unknown && !counter.help.empty()) << family.name << ' ' << row.name();
      }
    }
    for (const std::uint16_t id : family.device_ids) EXPECT_EQ(find_family({0x8086, id}), &family) << id;
  }
}

}  // namespace
}  // namespace rdmascope::pmd::bar

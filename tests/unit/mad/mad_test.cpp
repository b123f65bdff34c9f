// The MAD source against tests/support/umad_double.c, which says what each LID does.
#include "pmd/mad/mad.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "pmd/mad/carrier.h"
#include "pmd/mad/targets.h"

namespace rdmascope::pmd::mad {
namespace {

class Reader {
 public:
  explicit Reader(const Offer& offer)
      : driver_(offer.open(std::vector{*std::ranges::find(offer.counters, "symbol_error", &Counter::name)})) {}

  Outcome step() {
    error_ = 0;
    return driver_->read({&value, 1}, {&error_, 1}).outcome;
  }
  Outcome finish() {
    Outcome outcome = step();
    for (; outcome == Outcome::queued || outcome == Outcome::pending; outcome = step())
      driver_->wait(monotonic_now() + kSecond);
    return outcome;
  }

  std::uint64_t value = 0;

 private:
  std::unique_ptr<Driver> driver_;
  std::uint8_t error_ = 0;
};

std::vector<Reader> open_ports(std::vector<std::string> lids) {
  const Options options{.sources = {"mad"}, .lids = std::move(lids)};
  const Survey survey = make_source(options)->survey(make_discovery(options)->describe({"double_ib0"}));
  return {survey.offers.begin(), survey.offers.end()};
}

std::ptrdiff_t sent_at_once(std::span<Reader> readers) {
  return std::ranges::count_if(readers, [](Reader& reader) { return reader.step() == Outcome::pending; });
}

TEST(MadRequests, AreBoundedForOneNode) {
  auto readers = open_ports({"100:1-100"});
  EXPECT_EQ(sent_at_once(readers), 32);
}

TEST(MadRequests, AreBoundedOverAllNodes) {
  auto readers = open_ports({"100:1-30,101:1-30,102:1-30,103:1-30,104:1-30,105:1-30"});
  EXPECT_EQ(sent_at_once(readers), 128);
}

TEST(MadRequests, ToSilentPortsGiveUpTheirPlacesBeforeTheyTimeOut) {
  auto readers = open_ports({"5:1-33"});
  const auto silent = std::span(readers).subspan(1);
  ASSERT_EQ(sent_at_once(silent), 32);
  ASSERT_EQ(readers[0].step(), Outcome::queued);
  sleep_for(15 * kMillisecond);
  silent[0].step();
  EXPECT_EQ(readers[0].finish(), Outcome::complete);
}

TEST(MadReplies, ReachTheirOwnPortWhicheverThreadReceivesThem) {
  auto readers = open_ports({"2:1-4"});
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < readers.size(); ++i) {
    threads.emplace_back([&reader = readers[i], port = i + 1] {
      for (int frame = 0; frame < 2000; ++frame) {
        ASSERT_EQ(reader.finish(), Outcome::complete);
        ASSERT_EQ(reader.value, port);
      }
    });
  }
}

TEST(MadTargets, TakeRangesListsAndHexadecimalLids) {
  EXPECT_EQ(parse_targets(std::vector<std::string>{"0x1A:1-2,5", "3:0,26:1"}),
            (std::set<Target>{{3, 0}, {26, 1}, {26, 2}, {26, 5}}));
}

TEST(MadTargets, ThatAreMalformedAreWrongUsage) {
  for (const char* text : {"", "3", "3:", ":1", "0:1", "49152:1", "3:255", "3:2-1", "3:x", "-1:1", "3:1:2"}) {
    EXPECT_THROW((void)make_source({.lids = {text}}), UsageError) << text;
  }
}

TEST(MadCarrier, IsAManagementFunctionOnlyIfNoOtherDeviceIsSelected) {
  using namespace std::string_literals;
  const std::string directory = testing::TempDir() + "carrier-" + std::to_string(::getpid());
  EXPECT_EQ(elect_carrier(directory, {}), "double_ib0");
  std::filesystem::create_directories(directory + "/double_ib0/device");
  std::ofstream(directory + "/double_ib0/device/vpd") << "\n\0VA MLX:MN=MLNX:SMDL=SW_MNG"s;
  EXPECT_EQ(elect_carrier(directory, {}), "double_ib1");
  EXPECT_EQ(elect_carrier(directory, {.devices = {"double_ib0"}}), "double_ib0");
  std::filesystem::remove_all(directory);
}

}  // namespace
}  // namespace rdmascope::pmd::mad

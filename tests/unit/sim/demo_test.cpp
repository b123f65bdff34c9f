#include <gtest/gtest.h>

#include <algorithm>

#include "engine/sim/scenario.h"
#include "pmd/sim/register_file.h"
#include "pmd/sim/sim.h"

namespace rdmascope::pmd::sim {
namespace {

using namespace rdmascope::sim;

std::vector<std::uint64_t> read(Driver& driver, std::size_t counters) {
  std::vector<std::uint64_t> raw(counters);
  std::vector<std::uint8_t> errors(counters);
  EXPECT_EQ(driver.read(raw, errors).outcome, Outcome::complete);
  return raw;
}

TEST(Demo, EveryNicOfEveryScenarioCanBeRead) {
  for (const Scenario& scenario : scenarios()) {
    const Options options{.demo = true, .scenario = std::string(scenario.name)};
    const auto discovery = make_discovery(options);
    const auto source = make_source(options);
    ASSERT_EQ(discovery->scan().size(), scenario.observed.size());
    for (const Presence& presence : discovery->scan()) {
      const Device device = discovery->describe(presence);
      EXPECT_TRUE(device.simulated);
      const Offer offer = source->survey(device).offers.at(0);
      EXPECT_TRUE(scenario.nic != Nic::roce || offer.counters.size() == 42) << offer.counters.size();
      read(*offer.open(offer.counters), offer.counters.size());
    }
  }
}

TEST(Demo, NarrowRegistersWrapAndStillShowWhatWasCounted) {
  const RegisterLayout layout(Nic::roce);
  const std::vector<Counter>& counters = layout.counters();
  Tape::Totals totals;
  totals.fill(1000);
  RegisterFile registers(layout, totals);
  const auto reader = registers.open_reader(counters);
  const auto before = read(*reader, counters.size());
  totals.fill(3000);
  registers.store(totals);
  const auto after = read(*reader, counters.size());

  for (const auto& [name, growth] :
       {std::pair("cnpSent", 3000U), {"rx_bytes.nic", 3000 * kPacketBytes}, {"out_of_buffer", 3000}}) {
    const auto i = std::ranges::find(counters, name, &Counter::name) - counters.begin();
    EXPECT_LT(after.at(i), before.at(i)) << name;
    EXPECT_EQ((after[i] - before[i]) & counters[i].mask(), growth) << name;
  }
}

}  // namespace
}  // namespace rdmascope::pmd::sim

#include "engine/base/quantity.h"

#include <gtest/gtest.h>

#include "engine/base/error.h"

namespace rdmascope {

TEST(Quantity, DurationsAreReadInEveryUnit) {
  EXPECT_EQ(parse_duration("250ns"), 250);
  EXPECT_EQ(parse_duration("10us"), 10'000);
  EXPECT_EQ(parse_duration("10 \u00b5s"), 10'000);
  EXPECT_EQ(parse_duration("1.5ms"), 1'500'000);
  EXPECT_EQ(parse_duration("2min"), 120 * kSecond);
}

TEST(Quantity, ADurationWithoutAUnitOrOutOfRangeIsRefused) {
  for (const char* text : {"10", "", "us", "-1s", "10 parsecs", "1e30s", "nans", "infs"}) {
    EXPECT_THROW((void)parse_duration(text), UsageError) << text;
  }
}

TEST(Quantity, SizesAndRatesAreReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_size("64K"), 65536U);
  EXPECT_EQ(parse_size("2MB"), 2'000'000U);
  EXPECT_EQ(parse_bit_rate("100G"), 100'000'000'000U);
  EXPECT_EQ(parse_bit_rate("2.5 Gb/s"), 2'500'000'000U);
  EXPECT_THROW((void)parse_bit_rate("100"), UsageError);
}

TEST(Quantity, BytesASecondAreNeverTakenForBits) {
  EXPECT_THROW((void)parse_bit_rate("12.5GB/s"), UsageError);
  EXPECT_THROW((void)parse_bit_rate("12.5 GBps"), UsageError);
  EXPECT_EQ(parse_bit_rate("100GbE"), 100'000'000'000U);
}

TEST(Quantity, FiguresArePrintedWithThreeDigits) {
  EXPECT_EQ(format_duration(41'234), "41.2 us");
  EXPECT_EQ(format_duration(999'999), "1 ms");
  EXPECT_EQ(format_size(1536 << 10), "1.5 MiB");
  EXPECT_EQ(format_si(97.31e9, "b/s"), "97.3 Gb/s");
  EXPECT_EQ(format_si(0, ""), "0");
}

}  // namespace rdmascope

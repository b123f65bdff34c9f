#include "engine/json/json.h"

#include <gtest/gtest.h>

#include <cmath>

namespace rdmascope::json {

TEST(Json, AnyBytesMakeAValidStringWithoutControls) {
  EXPECT_EQ(dump("a\"b\\c\n\x7f\xc2\x9b\xff"), R"("a\"b\\c\n\u007f\u009b\ufffd")");
}

TEST(Json, IntegersAreExactAndWholeDoublesAreIntegers) {
  EXPECT_EQ(dump({UINT64_MAX, INT64_MIN}), "[18446744073709551615,-9223372036854775808]");
  EXPECT_EQ(dump({5.0, -2.0, 1234567.8, 0x1p63, 1.0 / 3}), "[5,-2,1234568,9223372036854775808,0.333333333]");
  EXPECT_EQ(dump({NAN, INFINITY, std::optional<int>()}), "[null,null,null]");
}

}  // namespace rdmascope::json

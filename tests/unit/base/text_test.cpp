#include "engine/base/text.h"

#include <gtest/gtest.h>

namespace rdmascope {

TEST(Text, EscapeSequencesNeverReachATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("10 \u00b5s \xff"), "10 \u00b5s \\xff");
}

TEST(Text, WhatIsNotUtf8IsMarkedAndTheTextAroundItStays) {
  EXPECT_EQ(valid_utf8("\xff\u00b5 \xc0\xaf \xe2z \xe2\x82"), "\uFFFD\u00b5 \uFFFD \uFFFDz \uFFFD");
  EXPECT_EQ(printable("\xed\xa0\x80z\xe2\x82"), "\\xed\\xa0\\x80z\\xe2\\x82");
}

TEST(Text, ACsvCellIsNeverAFormula) {
  EXPECT_EQ(csv_cell("=SUM(A1)"), "'=SUM(A1)");
  EXPECT_EQ(csv_cell("a,\"b\""), "\"a,\"\"b\"\"\"");
  EXPECT_EQ(csv_cell("RNR sent"), "RNR sent");
}

TEST(Text, NumberListsTakeRangesAndRefuseTheRest) {
  EXPECT_EQ(parse_number_list("4-6,1,5", 9), (std::vector<unsigned>{1, 4, 5, 6}));
  for (const char* text : {"", "6-4", "1-", "x", "10", "-1"}) EXPECT_FALSE(parse_number_list(text, 9)) << text;
}

TEST(Text, ANameWithBracketsMatchesItself) {
  EXPECT_TRUE(glob_matches("rx[0]", "rx[0]"));
  EXPECT_TRUE(glob_matches("cnp_*", "cnp_sent"));
  EXPECT_FALSE(glob_matches("cnp_*", "np_cnp_sent"));
}

}  // namespace rdmascope

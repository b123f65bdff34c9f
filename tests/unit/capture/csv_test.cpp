#include <gtest/gtest.h>

#include <cstdio>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/capture/csv/numbers.h"
#include "engine/export/csv_writer.h"
#include "engine/model/roles.h"
#include "tests/unit/capture/harness.h"

namespace rdmascope::test {
namespace {

using Totals = std::vector<std::uint64_t>;

Totals column(const Stream& stream, std::size_t counter) {
  Totals totals;
  for (const Frame& frame : stream.frames) totals.push_back(frame.values.at(counter));
  return totals;
}

std::vector<Flags> flags_of(const Stream& stream, std::size_t counter) {
  std::vector<Flags> flags;
  for (const Frame& frame : stream.frames) flags.push_back(frame.flags.at(counter));
  return flags;
}

std::string refusal(std::string_view text) {
  try {
    play_bytes(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "it was accepted";
}

/// Writes the streams one after the other.
std::string csv_of(const std::vector<Stream>& streams, bool expected = true) {
  char* text = nullptr;
  std::size_t size = 0;
  std::FILE* out = ::open_memstream(&text, &size);
  export_::CsvWriter writer(out);
  for (const Stream& stream : streams) {
    if (expected) writer.expect(stream.schema);
  }
  for (StreamId id = 0; id < streams.size(); ++id) {
    writer.begin_stream(id, streams[id].schema);
    for (const Frame& frame : streams[id].frames) writer.frames(id, frame.block());
    writer.end_stream(id);
  }
  std::fclose(out);
  const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
  return {text, size};
}

#define EXPECT_SAYS(text, words) EXPECT_NE(std::string(text).find(words), std::string::npos) << (text)

TEST(OwnCsv, GivesBackSchemasFlagsRestartsAndAll64Bits) {
  Schema odd =
      port_schema("=a,\"b\"", {{.name = "words", .role = "rx_bytes", .rank = 3, .unit = Unit::bytes, .scale = {4, 1}},
                               {.name = "a: b%", .bits = 8, .behaviour = Behaviour::gauge, .refresh_ns = 9}});
  odd.lid = 12;
  odd.metadata["remote"] = "1";
  odd.scope = Scope::remote;
  odd.link_layer = LinkLayer::infiniband;
  odd.simulated = true;
  Schema plain = port_schema("b", {{.name = "other", .priority = 3}});
  plain.port.reset();
  Stream first{odd,
               {frame_at(4, 10, {~0ULL - 1, 9}), frame_at(5, 10, {~0ULL - 1, 9}, kMissing),
                frame_at(8, 10, {~0ULL, 2}, kReset | kSaturated)},
               true};
  first.frames[2].header.lost = 2;
  first.frames[2].header.missed = 3;
  const std::vector<Stream> streams{
      first, {odd, {frame_at(9, 10, {1, 1})}, true}, {plain, {frame_at(0, 10, {5})}, true}};
  EXPECT_TRUE(play_bytes(csv_of(streams)).streams == streams) << csv_of(streams);
}

TEST(OwnCsv, KeepsAwkwardCounterNamesApartFromOtherColumnsAndFromFormulas) {
  const Stream stream{port_schema("a", {{.name = "lost"}, {.name = "=cmd()"}, {.name = "x"}, {.name = "X"}}),
                      {frame_at(0, 10, {1, 2, 3, 4})}};
  EXPECT_SAYS(csv_of({stream}), ",schema,counter.lost,counter.=cmd(),x,X.3\n");
  EXPECT_EQ(play_bytes(csv_of({stream})).streams.at(0).frames, stream.frames);
}

TEST(OwnCsv, WarnsOfACounterThatAppearsAfterTheHeaderAndShiftsNoColumn) {
  std::string warning;
  log::redirect([&](std::string_view line) { warning = line; });
  const std::string text = csv_of({{port_schema("a", {{.name = "old"}}), {frame_at(0, 10, {1})}},
                                   {port_schema("b", {{.name = "new"}, {.name = "old"}}), {frame_at(0, 10, {7, 8})}}},
                                  false);
  log::redirect({});
  EXPECT_SAYS(warning, "left out: new");
  EXPECT_EQ(play_bytes(text).streams.at(1).frames.at(0).values, Totals{8});
}

TEST(OtherCsv, ReadsTheSameHoweverItWasSaved) {
  using namespace std::string_literals;
  std::string utf16 = "\xff\xfe";
  for (const char c : "time_ns\trx_bytes\r\n1000\t5\r\n2000\t1200\r\n"s) utf16 += {c, '\0'};
  for (const std::string& text :
       {"time_ns,rx_bytes\n1000,5\n2000,1200\n"s, "time_ns,rx_bytes\r1000,5\r2000,1200"s,
        "\xef\xbb\xbf\"Time (ns)\";\"RX Bytes\";\r\n\"1000\";5,0;\r\n;;\r\n2000;1.200;\r\n"s,
        "Our \"run, by time_ns\n\nsep=|\ntime_ns | rx_bytes\n1000 | 5\n\n# note\n2000 | 0x4b0\n"s,
        "# time_ns  rx_bytes\n 1.000000e+03   5.000000e+00\n 2.000000e+03 \t 1.200000e+03\n"s,
        ",rx_bytes,note,time_ns\n0,5.0,\"a\n\"\"b\"\",\nc\",1000\n1,\"1,200\",,2000\n"s,
        "time_ns,rx_bytes\n1000,5\n1000,5\ntime_ns,rx_bytes\n2000,1200\n3000,13"s,
        "time_ns,rx_bytes\n1000,5\n2000,1200\n30"s, utf16}) {
    const Played played = play_bytes(text);
    ASSERT_EQ(played.streams.size(), 1) << text;
    EXPECT_EQ(column(played.streams[0], 0), (Totals{5, 1200})) << text;
    EXPECT_EQ(played.streams[0].schema.period_ns, 1000) << text;
  }
}

TEST(OtherCsv, NamesTheLineAndTheCauseOfWhatItCannotTrust) {
  const std::string start = "time_ns,rx_bytes\n1000,5\n";
  EXPECT_SAYS(refusal(start + "1.79E+18,6\n"), "line 3: time_ns '1.79E+18' has lost its last digits");
  EXPECT_SAYS(refusal(start + "\n900,6\n"), "line 4: time_ns '900' runs backwards");
  EXPECT_SAYS(refusal(start + "1000,6\n"), "line 3: time_ns '1000' repeats with other values");
  EXPECT_SAYS(refusal(start + "2000,1,200\n"), "line 3: it has 3 cells where the header has 2");
  EXPECT_SAYS(refusal(start + "2000,1.200\n"), "line 3: rx_bytes '1.200' is ambiguous");
  EXPECT_SAYS(refusal(start + "2000,-1\n"), "line 3: rx_bytes '-1' is negative");
  EXPECT_SAYS(refusal(start + ",6\n"), "line 3: time_ns '' is not a time");
  EXPECT_SAYS(refusal(start + "2000,\"6\n3000,7\n"), "line 3: a quote is opened and never closed");
  EXPECT_SAYS(refusal("time_ns,rx_bytes,RX_BYTES\n"), "line 1: the column 'RX_BYTES' repeats");
  EXPECT_SAYS(refusal("title\ntime_ns,counter,value\n"), "line 2: no column is a known counter (counter, value)");
  EXPECT_SAYS(refusal("seconds,rx_bytes\n1,2\n"), "neither a capture nor CSV with a time_ns column");
}

TEST(OtherCsv, ReadsNumbersExactlyOrNotAtAll) {
  const auto read = [](std::string_view cell, int decimals = 0) {
    return capture::csv::Numbers(',').read(cell, decimals);
  };
  EXPECT_EQ(read("18446744073709551615"), ~0ULL);
  EXPECT_EQ(read("1798196400000000001.0"), 1798196400000000001U);
  EXPECT_EQ(read("1.798196400000000001e+18"), 1798196400000000001U);
  EXPECT_EQ(read("1.234.567"), 1234567U);
  EXPECT_EQ(read("1 234 567,5"), 1234568U);
  EXPECT_EQ(read("1'234"), 1234U);
  EXPECT_EQ(read("1.234", 9), 1'234'000'000U);
  EXPECT_EQ(read("0,000125", 9), 125'000U);
  EXPECT_EQ(read("1.5e-06", 9), 1500U);
  EXPECT_EQ(read("NaN"), std::nullopt);
  for (const char* cell :
       {"18446744073709551616", "12,34,567", "1.2.3", "1 2", "1e", "e5", ".", "inf", "5%", "1.2e4"}) {
    EXPECT_THROW(read(cell), Error) << cell;
  }
  capture::csv::Numbers numbers(',');
  EXPECT_EQ(numbers.read("1,234"), 1234U);
  EXPECT_THROW(static_cast<void>(numbers.read("0,5")), Error);
}

TEST(OtherCsv, ExtendsWrapsAndFlagsResetsSaturationAndEmptyCells) {
  const Stream stream = play_bytes(
                            "time_ns,out_of_buffer,np_cnp_sent,link_downed,PortRcvData\n"
                            "1000000,4294967290,500,254,4294967000\n"
                            "2000000,4294967295,,255,4294967295\n"
                            "3000000,4,3,255,4294967295\n")
                            .streams.at(0);
  EXPECT_EQ(column(stream, 0), (Totals{4294967290, 4294967295, 4294967300}));
  EXPECT_EQ(flags_of(stream, 0), (std::vector<Flags>{0, 0, 0}));
  EXPECT_EQ(column(stream, 1), (Totals{500, 500, 503}));
  EXPECT_EQ(flags_of(stream, 1), (std::vector<Flags>{0, kMissing, kReset}));
  EXPECT_EQ(flags_of(stream, 2), (std::vector<Flags>{0, kSaturated, kSaturated}));
  EXPECT_EQ(flags_of(stream, 3), (std::vector<Flags>{0, kSaturated, kSaturated}));
  EXPECT_EQ(stream.schema.counters[3].scale, (Scale{4, 1}));
}

TEST(OtherCsv, SplitsInterleavedPortsAndGivesEachOnlyTheColumnsThatItFills) {
  const Played played = play_bytes(
      "host,device,port,time_ns,line_rate,cnp_sent,pause_rx_duration\n"
      "n1,a,1,1000,400G,1,\nn1,a,2,1000,,,0.5\nn1,a,1,2000,400G,2,\nn1,a,2,2000,,,0.5000001\n");
  ASSERT_EQ(played.streams.size(), 2);
  EXPECT_EQ(played.streams[0].schema.rate_bps, 400'000'000'000);
  EXPECT_EQ(played.streams[1].schema.rate_bps, 0);
  EXPECT_EQ(played.streams[1].schema.name, "a/2/csv");
  EXPECT_EQ(played.streams[1].schema.counters.size(), 1);
  EXPECT_EQ(column(played.streams[1], 0), (Totals{500'000'000, 500'000'100}));
}

TEST(OtherCsv, KeepsAColumnThatIsFirstFilledFarDownTheFile) {
  std::string text = "time_ns,rx_bytes,cnp_sent\n";
  for (int i = 1; i <= 30'000; ++i) text += std::to_string(i) + "000,1," + (i == 30'000 ? "9\n" : "\n");
  const Played played = play_bytes(text);
  EXPECT_EQ(played.contents.frames, 30'000);
  EXPECT_EQ(played.streams.back().frames.back().values, (Totals{1, 9}));
}

TEST(OtherCsv, WarnsOfAColumnOfDifferencesOrOfTimesThatAreNotNanoseconds) {
  std::string differences = "time_ns,cnp_sent\n";
  std::string milliseconds = "time_ns,rx_bytes\n";
  for (int i = 1; i <= 20; ++i) {
    differences += std::to_string(i) + "000000," + std::to_string(i % 3) + "\n";
    milliseconds += std::to_string(i) + "000," + std::to_string(i) + "000000000\n";
  }
  EXPECT_SAYS(play_bytes(differences).contents.warnings.at(0), "cnp_sent. Are they running totals");
  EXPECT_SAYS(play_bytes(milliseconds).contents.warnings.at(0), "are time_ns and the line rate right");
}

TEST(OtherCsv, DoesNotAddACounterToTheColumnOfItsOwnRole) {
  const Played played = play_bytes("time_ns,np_cnp_sent,cnp_sent\n1000,5,5\n");
  EXPECT_EQ(role_sums(played.streams.at(0).schema.counters).at(0).counters, std::vector<std::uint32_t>{1});
}

}  // namespace
}  // namespace rdmascope::test

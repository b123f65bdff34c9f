#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/capture/csv/numbers.h"
#include "engine/export/csv_writer.h"
#include "engine/model/roles.h"
#include "tests/unit/capture/harness.h"

namespace rdmascope::test {
namespace {

using capture::csv::Notation;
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
  odd.card = "0000:3b:00";
  odd.link = "bond 0";
  odd.link_layer = LinkLayer::infiniband;
  odd.simulated = true;
  Schema plain = port_schema("b", {{.name = "other", .priority = 3}});
  plain.port.reset();
  plain.scope = Scope::device;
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

TEST(OwnCsv, KeepsAScopeThatNothingElseImpliesAndImpliesOneForAFileOfTheFirstRelease) {
  Stream member{port_schema("a", {{.name = "x"}}), {frame_at(0, 10, {1})}};
  member.schema.label = "ens1";
  member.schema.scope = Scope::member;
  EXPECT_EQ(play_bytes(csv_of({member})).streams.at(0).schema.scope, Scope::member);
  const Played old = play_bytes(
      "time_ns,stream,port,source,schema,x\n"
      "1,a,1,ethtool,label=ens1 counter=x,5\n1,b,,sysfs,counter=x,5\n1,c,1,mad,remote=true counter=x,5\n");
  EXPECT_EQ(old.streams.at(0).schema.scope, Scope::member);
  EXPECT_EQ(old.streams.at(1).schema.scope, Scope::device);
  EXPECT_EQ(old.streams.at(2).schema.scope, Scope::remote);
  EXPECT_EQ(play_bytes("time_ns,port,rx_bytes\n1,,5\n").streams.at(0).schema.scope, Scope::device);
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
  for (const std::string& text :
       {"time_ns,rx_bytes\n1000,5\n2000,1200\n"s, "time_ns,rx_bytes\r1000,5\r2000,1200"s,
        "\xef\xbb\xbf\"Time (ns)\";\"RX Bytes\";\r\n\"1000\";5,0;\r\n;;\r\n2000;1.200;\r\n"s,
        "Our \"run, by time_ns\n\nsep=|\ntime_ns | rx_bytes\n1000 | 5\n\n# note\n2000 | 0x4b0\n"s,
        "# time_ns  rx_bytes\n 1.000000e+03   5.000000e+00\n 2.000000e+03 \t 1.200000e+03\n"s,
        ",rx_bytes,note,time_ns\n0,5.0,\"a\n\"\"b\"\",\nc\",1000\n1,\"1,200\",,2000\n"s,
        "time_ns,rx_bytes\n1000,5\n1000,5\ntime_ns,rx_bytes\n2000,1200\n3000,13"s,
        "time_ns,rx_bytes\n1000,5\n2000,1200\n30"s,
        "# rx_bytes over time\ntime_ns,rx_bytes\n1000,5\n# rx_bytes over time\n2000,1200\n"s}) {
    const Played played = play_bytes(text);
    ASSERT_EQ(played.streams.size(), 1) << text;
    EXPECT_EQ(column(played.streams[0], 0), (Totals{5, 1200})) << text;
    EXPECT_EQ(played.streams[0].schema.period_ns, 1000) << text;
  }
}

TEST(OtherCsv, TakesANewHeaderWhereFilesWereJoined) {
  const Played played = play_bytes("time_ns,rx_bytes\n1000,5\ncnp_sent;ts\n7;1800000000\n");
  EXPECT_EQ(played.streams.at(1).schema.counters.at(0).name, "cnp_sent");
  EXPECT_EQ(played.streams.at(1).frames.at(0).header.time_ns, 1'800'000'000 * kSecond);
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
  EXPECT_SAYS(refusal("time_ns,counter,value\n"), "turn the rows into columns");
  EXPECT_SAYS(refusal("time,rx_bytes\n0.5,1\n"), "line 2: time '0.5' is not a Unix time, so its unit is unknown");
  EXPECT_SAYS(refusal("time,rx_bytes\n01/02/2026 10:00:00,1\n"), "is not a date with the year first");
  EXPECT_SAYS(refusal(std::string("\xff\xfet\0s\0,\0", 8)), "UTF-8");
  EXPECT_SAYS(refusal("seconds,rx_bytes\n1,2\n"), "neither a capture nor CSV with a time_ns column");
}

TEST(OtherCsv, ReadsNumbersExactlyOrNotAtAll) {
  const auto read = [](std::string_view cell, bool seconds = false) {
    return capture::csv::Numbers(',').whole(cell, seconds ? Notation::fraction : Notation::count,
                                            seconds ? kSecond : 1);
  };
  EXPECT_EQ(read("18446744073709551615"), ~0ULL);
  EXPECT_EQ(read("1798196400000000001.0"), 1798196400000000001U);
  EXPECT_EQ(read("1.798196400000000001e+18"), 1798196400000000001U);
  EXPECT_EQ(read("1.234.567"), 1234567U);
  EXPECT_EQ(read("1 234 567,5"), 1234568U);
  EXPECT_EQ(read("1.000E+03"), 1000U);
  EXPECT_EQ(read("1'234"), 1234U);
  EXPECT_EQ(read("1.234", true), 1'234'000'000U);
  EXPECT_EQ(read("0,000125", true), 125'000U);
  EXPECT_EQ(read("1.5e-06", true), 1500U);
  EXPECT_EQ(read("NaN"), std::nullopt);
  for (const char* cell :
       {"18446744073709551616", "12,34,567", "1.2.3", "1 2", "1e", "e5", ".", "inf", "5%", "1.2e4"}) {
    EXPECT_THROW(read(cell), Error) << cell;
  }
  capture::csv::Numbers numbers(',');
  EXPECT_EQ(numbers.whole("1,234"), 1234U);
  EXPECT_THROW(static_cast<void>(numbers.whole("0,5")), Error);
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
  EXPECT_SAYS(play_bytes(milliseconds).contents.warnings.at(0), "are the times and the line rate right");
}

/// How much a role grew over the file, in its unit.
double growth_of(const std::string& role, const Stream& stream) {
  const std::vector<RoleSum> sums = role_sums(stream.schema.counters);
  const auto sum = std::ranges::find(sums, role, &RoleSum::role);
  if (sum == sums.end()) return -1;
  const auto total = [&](const Frame& frame) {
    return role_value(*sum, frame.values.data(), frame.flags.data()).total;
  };
  return static_cast<double>(total(stream.frames.back()) - total(stream.frames.front())) * sum->scale.factor();
}

TEST(OtherCsv, FindsTheTimeColumnAndItsUnit) {
  constexpr Nanos kStart = 1'800'000'000'250'000'000;
  const std::vector<std::array<std::string, 3>> files{
      {"ts", "1800000000.25", "1800000001.25"},
      {"Timestamp", "1800000000250000", "1800000001250000"},
      {"Time (ms)", "1800000000250", "1800000001250"},
      {"t_mono_ns,t_wall_ns", "7,1800000000250000000", "8,1800000001250000000"},
      {"sample_time_end,sample_time_start", "1800000000.3,1800000000.250000000", "1800000001.3,1800000001.250000000"},
      {"time_ns", "1800000000.250", "1800000001.250"},
      {"time_ns", "1800000000250", "1800000001250"},
      {"time_ns", "1800000000250000", "1800000001250000"},
      {"time_s", "1800000000250", "1800000001250"},
      {"Time", "2027-01-15 08:00:00.25", "2027/01/15 08:00:01.250"},
      {"date", "2027-01-15T08:00:00.25Z", "2027-01-15T13:30:01.25+05:30"},
  };
  for (const auto& [name, first, second] : files) {
    const Stream stream = play_bytes(name + ",rx_bytes\n" + first + ",0\n" + second + ",5000000000\n").streams.at(0);
    EXPECT_EQ(stream.frames.at(0).header.time_ns, kStart) << name << " " << first;
    EXPECT_EQ(stream.frames.at(1).header.time_ns, kStart + kSecond) << name << " " << first;
    EXPECT_EQ(stream.schema.period_ns, kSecond) << name << " " << first;
  }
}

TEST(OtherCsv, SaysWhatItAssumedAboutTime) {
  EXPECT_SAYS(play_bytes("time,rx_bytes\n2027-01-15 08:00:00,1\n").contents.warnings.at(0), "taken for UTC");
  EXPECT_SAYS(play_bytes("time_ns,cnp_sent\n1800000000,1\n1800000001,2\n").contents.warnings.at(0), "units of 1 s");
}

TEST(OtherCsv, DoesNotTakeNanosecondsSinceBootForAUnixTimeInALongerUnit) {
  for (const Nanos start : {2 * kSecond, 1800 * kSecond, 1'800'000 * kSecond}) {
    const Played played = play_bytes("time_ns,rx_bytes\n" + std::to_string(start) + ",0\n" +
                                     std::to_string(start + kMillisecond) + ",9000000\n");
    EXPECT_EQ(played.streams.at(0).schema.period_ns, kMillisecond);
    EXPECT_TRUE(played.contents.warnings.empty());
  }
}

TEST(OtherCsv, KnowsOtherToolsNamesAndTheirUnits) {
  const std::vector<std::tuple<std::string, std::string, double>> columns{
      {"node_infiniband_port_data_transmitted_bytes_total", "tx_bytes", 8},
      {"node_infiniband_rp_cnp_packets_handled_total", "cnp_handled", 8},
      {"rdmascope_tx_bytes_total", "tx_bytes", 8},
      {"rdmascope_pause_rx_duration_seconds_total", "pause_rx_duration", 8},
      {"rdmascope_hardware_total{counter=port_rcv_data}", "rx_bytes", 32},
      {"PortRcvDataExtended", "rx_bytes", 32},
      {"LinkDownedCounterExtended", "link_down", 8},
      {"port_0_tx_bytes", "tx_bytes", 8},
  };
  for (const auto& [name, role, growth] : columns) {
    const Played played = play_bytes("time_s," + name + "\n0,1000\n10,1008\n");
    EXPECT_DOUBLE_EQ(growth_of(role, played.streams.at(0)), growth) << name;
  }
  EXPECT_EQ(column(play_bytes("time_s,rdmascope_rx_bytes_total\n0,1.5e+12\n").streams.at(0), 0),
            Totals{1'500'000'000'000});
}

TEST(OtherCsv, GivesEachPortThatTheColumnsNameAStreamOfItsOwn) {
  const Played grafana = play_bytes(
      R"(time_s,"rx_bytes{device=""a"", instance=""n1:9100"", port=""2""}","rx_bytes{device=""a"", instance=""n2:9100""}")"
      "\n0,1,2\n1,3,4\n");
  ASSERT_EQ(grafana.streams.size(), 2);
  EXPECT_EQ(grafana.streams[0].schema.host + " " + grafana.streams[0].schema.port_name(), "n1 a/2");
  EXPECT_EQ(grafana.streams[1].schema.host + " " + grafana.streams[1].schema.port_name(), "n2 a/1");
  EXPECT_EQ(column(grafana.streams[1], 0), (Totals{2, 4}));
  EXPECT_TRUE(play_bytes("time_s,tx_bytes{port=12:3}\n0,1\n").streams.at(0).schema.name.ends_with("/12:3/csv"));
  const Played doca = play_bytes("time_s, port_0_rx_bytes, port_1_rx_bytes\n0, 1, 2\n");
  EXPECT_EQ(doca.streams.at(1).schema.port, 2);
  EXPECT_EQ(column(doca.streams.at(1), 0), Totals{2});
}

TEST(OtherCsv, KeepsPortsApartOrNamesTheColumnThatWould) {
  const auto file = [](const std::string& names) {
    std::string text = "time_s," + names + ",rx_bytes\n";
    for (int i = 0; i < 12; ++i)
      text += std::to_string(i) + (i % 2 == 0 ? ",x,10" : ",y,20") + std::to_string(100 + i) + "\n";
    return text;
  };
  for (const char* name : {"dev", "Hostname", "node", "hca"})
    EXPECT_EQ(play_bytes(file(name)).streams.size(), 2) << name;
  EXPECT_SAYS(refusal(file("rail")), "rail 'x' seems to name another port");
  std::string numbered = file("rail");
  std::ranges::replace(numbered.begin() + static_cast<std::ptrdiff_t>(numbered.find('\n')), numbered.end(), 'x', '0');
  EXPECT_SAYS(refusal(numbered), "rail '0' seems to name another port");
  EXPECT_SAYS(refusal("time_s,rail,rx_bytes\n1,x,5\n1,y,6\n"), "line 3: rail 'y' seems to name another port");
}

TEST(OtherCsv, AddsUpOnlyTheColumnsThatOneDriverSplitsARoleInto) {
  const std::vector<std::tuple<std::string, std::string, double>> files{
      {"ip4InOctets,ip6InOctets", "rx_bytes", 200},
      {"rx_prio3_pause,rx_prio4_pause", "pause_rx", 200},
      {"rx_cnp_pkts,rp_cnp_handled", "cnp_handled", 100},
      {"np_cnp_sent,cnp_sent", "cnp_sent", 100},
      {"np_cnp_sent,node_infiniband_np_cnp_packets_sent_total", "cnp_sent", 100},
      {"PortRcvPkts,PortRcvPktsExtended", "rx_packets", 100},
  };
  for (const auto& [names, role, growth] : files) {
    const Played played = play_bytes("time_s," + names + "\n0,0,0\n1,100,100\n");
    EXPECT_EQ(growth_of(role, played.streams.at(0)), growth) << names;
    EXPECT_TRUE(played.contents.warnings.empty()) << names;
  }
}

TEST(OtherCsv, BelievesTheRdmaCounterAndTheOneThatMovesAndNamesBothColumns) {
  const Played netdev = play_bytes("time_s,tx_bytes,port_xmit_data\n0,0,0\n1,7,1000\n");
  EXPECT_EQ(growth_of("tx_bytes", netdev.streams.at(0)), 4000);
  EXPECT_SAYS(netdev.contents.warnings.at(0), "port_xmit_data grew by 4 k and was used, and tx_bytes by 7");

  std::string unfilled = "time_s,rx_roce_only_bytes,rx_bytes\n";
  for (int i = 0; i <= 30'000; ++i) unfilled += std::to_string(i) + (i == 30'000 ? ",0,9\n" : ",0,0\n");
  EXPECT_EQ(growth_of("rx_bytes", play_bytes(unfilled).streams.at(0)), 9);
}

}  // namespace
}  // namespace rdmascope::test

#include <gmock/gmock.h>

#include "apps/events/event_log.h"
#include "tests/unit/analysis/tape.h"

namespace rdmascope::analysis {
namespace {

TEST(EventLog, DrawsItsLastFindingsFromTheVeryLastSamples) {
  constexpr Nanos kFrom = 98 * kMillisecond;
  constexpr Nanos kEnd = 100 * kMillisecond;
  const Tape tape("a", kMillisecond, kEnd,
                  {{"rx_bytes", raised(kFrom, kEnd, kLine, kLine / 4)}, {"cnp_sent", raised(kFrom, kEnd, 2e5)}});
  events::EventLog log({}, events::EventLog::Only::findings);
  log.sink().begin_stream(0, tape.schema);
  log.sink().frames(0, {tape.headers.size(), 2, tape.headers.data(), tape.values.data(), tape.flags.data()});
  log.finish();
  EXPECT_THAT(log.take_lines(), testing::HasSubstr(R"("kind":"incast","type":"finding")"));
}

}  // namespace
}  // namespace rdmascope::analysis

#include "apps/recorder/deadline_counter.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/log.h"

namespace rdmascope::recorder {
namespace {

/// Missing this share of a stream's deadlines leaves short episodes unseen.
constexpr double kManyMissed = 0.1;
/// A stream's first few frames say little, since a start is often slow.
constexpr double kDeadlinesToJudge = 100;

}  // namespace

double DeadlineCounter::Tally::share() const { return met + missed < kDeadlinesToJudge ? 0 : missed / (met + missed); }

void DeadlineCounter::begin_stream(StreamId id, const Schema& schema) {
  tallies_[id] = &by_name_[schema.name];
  out_.begin_stream(id, schema);
}

void DeadlineCounter::frames(StreamId id, const FrameBlock& block) {
  Tally& tally = *tallies_.at(id);
  tally.met += static_cast<double>(block.frames);
  for (std::size_t i = 0; i < block.frames; ++i) tally.missed += block.headers[i].missed;
  out_.frames(id, block);
}

void DeadlineCounter::end_stream(StreamId id) {
  tallies_.erase(id);
  out_.end_stream(id);
}

bool DeadlineCounter::warn() const {
  const auto worst = std::ranges::max_element(by_name_, {}, [](const auto& stream) { return stream.second.share(); });
  if (worst == by_name_.end() || worst->second.share() < kManyMissed) return false;
  log::warn(
      fmt::format("{} missed {:.0f}% of its deadlines, so that time goes unobserved, though its counts are kept; "
                  "lengthen --period, or give the poller a core of its own with --cores",
                  worst->first, 100 * worst->second.share()));
  return true;
}

}  // namespace rdmascope::recorder

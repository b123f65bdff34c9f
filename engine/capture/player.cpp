#include "engine/capture/player.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/capture/csv/reader.h"
#include "engine/capture/input.h"
#include "engine/capture/reader.h"

namespace rdmascope::capture {

void Player::deliver(FrameSink& sink, StreamId id, const FrameBlock& block) {
  const Nanos first = block.headers[0].time_ns;
  contents_.first_ns = contents_.frames == 0 ? first : std::min(contents_.first_ns, first);
  contents_.last_ns = std::max(contents_.last_ns, block.headers[block.frames - 1].time_ns);
  contents_.frames += block.frames;
  contents_.values += block.frames * block.counters;
  for (std::size_t i = 0; i < block.frames; ++i) contents_.lost += block.headers[i].lost;
  sink.frames(id, block);
}

void Player::warn(std::string sentence) {
  constexpr std::size_t kMostWarnings = 20;
  if (contents_.warnings.size() < kMostWarnings) {
    contents_.warnings.push_back(std::move(sentence));
  } else if (contents_.warnings.size() == kMostWarnings) {
    contents_.warnings.emplace_back("there are more faults than are listed here");
  }
}

std::unique_ptr<Player> open(const std::string& path, const PlayOptions& options) {
  Input input(path);
  if (input.peek(1).empty()) throw Error(input.name() + " is empty");
  if (holds_capture(input)) return read_capture(std::move(input), options);
  return csv::read(std::move(input), options);
}

Contents play(const std::string& path, FrameSink& sink, const PlayOptions& options) {
  const auto player = open(path, options);
  while (player->pump(sink)) {
  }
  return player->contents();
}

}  // namespace rdmascope::capture

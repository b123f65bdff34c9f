#include "engine/capture/player.h"

#include <algorithm>
#include <bit>

#include "engine/base/error.h"
#include "engine/base/quantity.h"
#include "engine/capture/csv/reader.h"
#include "engine/capture/directory.h"
#include "engine/capture/input.h"
#include "engine/capture/paths.h"
#include "engine/capture/reader.h"
#include "engine/capture/records.h"

namespace rdmascope::capture {

std::size_t weight_of(const Schema& schema) {
  constexpr std::size_t kMapNode = 128;
  std::size_t weight = schema.name.size() + schema.host.size() + schema.device.size() + schema.driver.size() +
                       schema.source.size() + schema.label.size();
  for (const std::string& alias : schema.aliases) weight += sizeof(std::string) + alias.size();
  for (const auto& [key, value] : schema.metadata) weight += kMapNode + key.size() + value.size();
  for (const Counter& counter : schema.counters) {
    weight += sizeof counter + counter.name.size() + counter.role.size() + counter.help.size();
  }
  return weight;
}

StreamId Player::announce(FrameSink& sink, const Schema& schema) {
  // Sinks remember streams that have ended, but only once however often they begin again.
  const std::size_t weight = weight_of(schema);
  std::string kind =
      schema.host + '\0' + schema.name + '\0' + schema.port_name() + '\0' + std::to_string(std::bit_width(weight));
  for (const Counter& counter : schema.counters) (kind += '\0') += counter.name;
  if (kinds_.insert(std::hash<std::string>{}(kind)).second) kinds_weight_ += weight;
  if (kinds_.size() > kMaxStreams || kinds_weight_ > kMaxSchemasWeight) {
    throw Error("cannot read " + name_ + ": it has more than " + std::to_string(kMaxStreams) +
                " different streams, or more than " + format_size(kMaxSchemasWeight) +
                " of their schemas; keep fewer in one file");
  }
  const auto id = static_cast<StreamId>(contents_.streams++);
  sink.begin_stream(id, schema);
  return id;
}

void Player::deliver(FrameSink& sink, StreamId id, const FrameBlock& block) {
  const Nanos first = block.headers[0].time_ns;
  contents_.first_ns = contents_.frames == 0 ? first : std::min(contents_.first_ns, first);
  contents_.last_ns = std::max(contents_.last_ns, block.headers[block.frames - 1].time_ns);
  contents_.frames += block.frames;
  contents_.values += block.frames * block.counters;
  for (std::size_t i = 0; i < block.frames; ++i) contents_.lost += block.headers[i].lost;
  sink.frames(id, block);
}

void Player::note_clock(const HostClock& clock) {
  if (const auto place = clock_places_.find(clock.host); place != clock_places_.end()) {
    keep_worse(contents_.clocks[place->second], clock);
  } else if (contents_.clocks.size() < Contents::kMostListed) {
    clock_places_.emplace(clock.host, contents_.clocks.size());
    contents_.clocks.push_back(clock);
  }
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
  if (is_directory(path)) return read_directory(path, options);
  Input input(path, options.bytes_read);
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

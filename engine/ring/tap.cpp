#include "engine/ring/tap.h"

#include <algorithm>
#include <utility>

#include "engine/model/roles.h"

namespace rdmascope::ring {
namespace {

constexpr std::size_t kBlockValues = 16384;  // 128 KiB: a block is still in L2 when its sink reads it.
constexpr std::size_t kMaxBlockFrames = 1024;

/// From 1970 to 2116, as in captures. Sinks add and subtract times unchecked.
bool has_possible_times(const FrameHeader& header) noexcept {
  return static_cast<std::uint64_t>(header.time_ns | header.read_ns) >> 62 == 0;
}

template <class T>
T* at_least(std::vector<T>& room, std::size_t size) {
  if (room.size() < size) room.resize(size);
  return room.data();
}

}  // namespace

Tap::Tap(Reader reader, const Selection& selection) : reader_(std::move(reader)) {
  const Schema& whole = reader_.schema();
  if (!selection.wants(whole)) return;
  std::vector<bool> keep(whole.counters.size());
  for (std::uint32_t i = 0; i < keep.size(); ++i) {
    keep[i] = selection.wants(whole.counters[i]);
    if (keep[i]) columns_.push_back(i);
  }
  if (columns_.size() < keep.size()) narrowed_.emplace(whole).counters = subset(whole.counters, keep);
  block_frames_ = std::clamp<std::size_t>(kBlockValues / columns_.size(), 1, kMaxBlockFrames);
}

std::vector<std::uint64_t> Tap::origins() const {
  std::vector<std::uint64_t> origins(reader_.schema().counters.size());
  reader_.origins(origins);
  for (std::size_t i = 0; i < columns_.size(); ++i) origins[i] = origins[columns_[i]];
  origins.resize(columns_.size());
  return origins;
}

bool Tap::read_narrowed(BlockBuffer& buffer, const Destination& to) {
  const std::size_t width = reader_.schema().counters.size();
  const Destination whole{to.header, at_least(buffer.all_values, width), at_least(buffer.all_flags, width), to.pma};
  if (!reader_.next(whole)) return false;
  Flags any = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    to.values[i] = whole.values[columns_[i]];
    to.flags[i] = whole.flags[columns_[i]];
    any |= to.flags[i];
  }
  to.header->flags = any;
  return true;
}

FrameBlock Tap::read_block(BlockBuffer& buffer, Nanos until) {
  const std::size_t width = columns_.size();
  FrameHeader* const headers = at_least(buffer.headers, block_frames_);
  std::uint64_t* const values = at_least(buffer.values, block_frames_ * width);
  Flags* const flags = at_least(buffer.flags, block_frames_ * width);
  PmaView* const pma = reader_.schema().pma_view ? at_least(buffer.pma, block_frames_) : nullptr;

  std::size_t frames = 0;
  while (frames < block_frames_) {
    const Destination to{headers + frames, values + frames * width, flags + frames * width,
                         pma != nullptr ? pma + frames : nullptr};
    if (!(narrowed_ ? read_narrowed(buffer, to) : reader_.next(to))) break;
    if (!has_possible_times(*to.header)) [[unlikely]] {
      reader_.give_up();
      break;
    }
    ++frames;
    if (const std::optional<Nanos> next = reader_.next_time(); !next || *next > until) break;
  }
  return {.frames = frames, .counters = width, .headers = headers, .values = values, .flags = flags, .pma = pma};
}

}  // namespace rdmascope::ring

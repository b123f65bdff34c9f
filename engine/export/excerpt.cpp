#include "engine/export/excerpt.h"

#include "engine/capture/frame_range.h"
#include "engine/model/roles.h"

namespace rdmascope::export_ {

std::optional<Schema> Filter::narrow(const Schema& schema) const {
  if (!selection.wants(schema)) return std::nullopt;
  std::vector<bool> keep;
  for (const Counter& counter : schema.counters) keep.push_back(selection.wants(counter));
  Schema narrowed = schema;
  narrowed.counters = subset(schema.counters, keep);
  return narrowed.counters.empty() ? std::nullopt : std::optional(narrowed);
}

void Excerpt::begin_stream(StreamId id, const Schema& schema) {
  const auto narrowed = filter_.narrow(schema);
  if (!narrowed) return;
  std::vector<std::size_t>& kept = kept_counters_[id];
  for (std::size_t i = 0; i < schema.counters.size(); ++i) {
    if (filter_.selection.wants(schema.counters[i])) kept.push_back(i);
  }
  out_.begin_stream(id, *narrowed);
}

void Excerpt::frames(StreamId id, const FrameBlock& block) {
  const auto found = kept_counters_.find(id);
  if (found == kept_counters_.end()) return;
  const std::vector<std::size_t>& kept = found->second;
  const auto too_early = [&](const FrameHeader& header) { return header.time_ns < filter_.from_ns; };
  FrameBlock part = capture::frames_between(block, too_early, filter_.to_ns);
  if (part.frames == 0) return;
  if (kept.size() < block.counters) {
    headers_.assign(part.headers, part.headers + part.frames);
    values_.clear();
    flags_.clear();
    for (std::size_t frame = 0; frame < part.frames; ++frame) {
      headers_[frame].flags = 0;
      for (const std::size_t counter : kept) {
        values_.push_back(part.values_of(frame)[counter]);
        headers_[frame].flags |= flags_.emplace_back(part.flags_of(frame)[counter]);
      }
    }
    part = {part.frames, kept.size(), headers_.data(), values_.data(), flags_.data(), part.pma};
  }
  frames_passed_ += part.frames;
  out_.frames(id, part);
}

void Excerpt::end_stream(StreamId id) {
  if (kept_counters_.erase(id) != 0) out_.end_stream(id);
}

}  // namespace rdmascope::export_

#include "engine/capture/overlaps.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"

namespace rdmascope::capture {
namespace {

constexpr std::size_t kMostPoints = 128;

/// Whether `a` has a total that `b` had already passed.
bool falls_behind(const Overlaps::Points& a, const Overlaps::Points& b) {
  return !b.empty() && std::ranges::any_of(a, [&](const auto& point) {
    const auto later = std::ranges::upper_bound(b, point.first, {}, &Overlaps::Points::value_type::first);
    return later != b.begin() && point.first <= b.back().first && std::prev(later)->second > point.second;
  });
}

}  // namespace

void Overlaps::Sketch::add(const FrameBlock& block) {
  counters.resize(block.counters);
  for (std::size_t frame = 0; frame < block.frames; ++frame) {
    reset = reset || (block.headers[frame].flags & kReset) != 0;
    if (reset || frames++ % stride != 0) continue;
    const bool full = frames > kMostPoints * stride;
    for (std::size_t i = 0; i < block.counters; ++i) {
      Points& points = counters[i];
      if (full) {
        for (std::size_t kept = 0; 2 * kept < points.size(); ++kept) points[kept] = points[2 * kept];
        points.resize((points.size() + 1) / 2);
      }
      if (block.flags_of(frame)[i] == 0) points.emplace_back(block.headers[frame].time_ns, block.values_of(frame)[i]);
    }
    if (full) stride *= 2;
  }
}

void Overlaps::check(const std::string& file, const Schema& schema, Sketch sketch) {
  for (std::size_t i = 0; i < sketch.counters.size(); ++i) {
    const Counter& counter = schema.counters[i];
    // Each file counts a narrow counter's wraps from its own start.
    if (counter.behaviour == Behaviour::gauge || (counter.behaviour == Behaviour::wraps && counter.bits < 64)) continue;
    auto& others = known_[schema.host + '\n' + schema.port_name() + '\n' + counter.name];
    for (const auto& [other_file, points] : others) {
      if (other_file == file || !(falls_behind(points, sketch.counters[i]) || falls_behind(sketch.counters[i], points)))
        continue;
      throw Error(
          fmt::format("{} and {} both have {} at the same time, with totals of {} that cannot both be right. If they "
                      "are different ports, give each file a host column and a device column; else analyze them apart",
                      other_file, file, schema.port_name(), counter.name));
    }
    others.emplace_back(file, std::move(sketch.counters[i]));
  }
}

}  // namespace rdmascope::capture

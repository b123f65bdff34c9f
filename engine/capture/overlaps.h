#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "engine/model/frame.h"
#include "engine/model/schema.h"

namespace rdmascope::capture {

/// Checks that CSV files which name the same port at the same time could all be pieces of one recording. Two hosts'
/// files without a host column name the same port too, and must not be merged.
class Overlaps {
 public:
  /// Some of a counter's times and totals, spread over its stream.
  using Points = std::vector<std::pair<Nanos, std::uint64_t>>;

  /// One stream in brief, up to its first reset.
  struct Sketch {
    std::vector<Points> counters;
    std::uint64_t frames = 0;
    std::uint64_t stride = 1;
    bool reset = false;

    void add(const FrameBlock& block);
  };

  /// Throws an Error if the stream contradicts one of another file.
  void check(const std::string& file, const Schema& schema, Sketch sketch);

 private:
  /// By host, port and counter.
  std::map<std::string, std::vector<std::pair<std::string, Points>>> known_;
};

}  // namespace rdmascope::capture

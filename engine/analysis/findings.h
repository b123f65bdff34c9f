#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "engine/analysis/report.h"

/// What the text and the page lead with. Episodes are indices into Report::episodes.
namespace rdmascope::analysis {

/// A report's links, from either end.
class Ties {
 public:
  explicit Ties(const Report& report);

  /// A receiver's senders, or a sender's receiver.
  [[nodiscard]] std::span<const std::size_t> peers(std::size_t episode) const;
  /// Whether it only follows from a receiver's episode.
  [[nodiscard]] bool follows(std::size_t episode) const;
  /// Its gravity, and that of the senders that it held back.
  [[nodiscard]] Nanos harm(std::size_t episode) const;

 private:
  const std::vector<Episode>& episodes_;
  std::map<std::size_t, std::vector<std::size_t>> peers_;
};

/// The episodes of one cause at one port.
struct Finding {
  std::vector<std::size_t> episodes;
  std::size_t worst = 0;
  Nanos length = 0;
  Nanos harm = 0;
  bool follows = false;  ///< Each of them only follows from a receiver's episode.
};

/// The most harmful first, and those that only follow last.
[[nodiscard]] std::vector<Finding> findings_of(const Report& report);

}  // namespace rdmascope::analysis

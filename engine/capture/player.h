#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/capture/contents.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::capture {

/// Plays one file into a sink, in one pass and in bounded memory.
class Player {
 public:
  virtual ~Player() = default;

  /// Passes on the next few thousand frames at most. False at the end, by when every stream has been ended.
  /// Damage to a capture is skipped and listed in contents(); a CSV that cannot be trusted throws an Error.
  [[nodiscard]] virtual bool pump(FrameSink& sink) = 0;

  /// What it has seen so far.
  [[nodiscard]] const Contents& contents() const noexcept { return contents_; }

 protected:
  /// Counts the frames and passes them on.
  void deliver(FrameSink& sink, StreamId id, const FrameBlock& block);
  void warn(std::string sentence);

  Contents contents_;
};

struct PlayOptions {
  std::uint64_t line_rate_bps = 0;  ///< For streams whose file gives none.
};

/// Opens a capture or a CSV file, plain or gzipped, telling them apart by content. "-" is standard input.
/// Throws an Error that names the file.
[[nodiscard]] std::unique_ptr<Player> open(const std::string& path, const PlayOptions& options = {});

/// Plays the whole of a file.
Contents play(const std::string& path, FrameSink& sink, const PlayOptions& options = {});

}  // namespace rdmascope::capture

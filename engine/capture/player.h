#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "engine/capture/contents.h"
#include "engine/capture/overlaps.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::capture {

/// About how many bytes a sink needs to keep `schema`.
[[nodiscard]] std::size_t weight_of(const Schema& schema);

/// Plays one file into a sink, in one pass and in bounded memory.
class Player {
 public:
  virtual ~Player() = default;

  /// Passes on the next few thousand frames at most. False at the end, by when every stream has been ended.
  /// Damage to a capture is skipped and listed in contents(); a CSV that cannot be trusted throws an Error.
  [[nodiscard]] virtual bool pump(FrameSink& sink) = 0;

  /// The path, or "standard input".
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// What it has seen so far.
  [[nodiscard]] const Contents& contents() const noexcept { return contents_; }

 protected:
  explicit Player(std::string name) : name_(std::move(name)) {}

  /// Numbers the stream and passes it on. Throws an Error once the file has had too many different ones.
  [[nodiscard]] StreamId announce(FrameSink& sink, const Schema& schema);
  /// Counts the frames and passes them on.
  void deliver(FrameSink& sink, StreamId id, const FrameBlock& block);
  void warn(std::string sentence);
  /// Keeps the worst state of each host's clock.
  void note_clock(const HostClock& clock);

  Contents contents_;

 private:
  std::string name_;
  std::set<std::size_t> kinds_;  ///< A hash for each different stream so far.
  std::size_t kinds_weight_ = 0;
  std::map<std::string, std::size_t> clock_places_;  ///< By host.
};

struct PlayOptions {
  std::uint64_t line_rate_bps = 0;                   ///< Overrides the streams' own, unless 0.
  Overlaps* overlaps = nullptr;                      ///< Shared by files whose streams will be merged.
  std::atomic<std::uint64_t>* bytes_read = nullptr;  ///< Grows as the file is read, for another thread to watch.
};

/// Opens a capture or a CSV file, plain or gzipped, telling them apart by content. "-" is standard input, and a
/// directory's files are played one after another. Throws an Error that names the file.
[[nodiscard]] std::unique_ptr<Player> open(const std::string& path, const PlayOptions& options = {});

/// Plays the whole of a file.
Contents play(const std::string& path, FrameSink& sink, const PlayOptions& options = {});

}  // namespace rdmascope::capture

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/model/frame_sink.h"
#include "engine/model/selection.h"
#include "engine/ring/status.h"

namespace rdmascope::ring {

/// Reads every selected stream of a directory into a sink, and follows streams that appear, restart or change.
/// A file that cannot be read is logged once and left out.
class Feed {
 public:
  /// Where it starts in the rings that exist at first. Those that appear later are read from their first frame.
  enum class Start : bool { latest, oldest };

  /// Sinks see only the selected counters. Throws an Error if the directory cannot be read.
  Feed(std::string directory, Selection selection, Start start);
  ~Feed();

  /// Passes on what has arrived, a bounded amount a stream, and returns the number of frames. Unless it is behind, it
  /// first sleeps until there is a batch: for at most `timeout`, and never so long that a ring could lap it. A signal
  /// ends the sleep. A stream whose writer has ended stays open until its file is removed or replaced.
  std::size_t pump(FrameSink& sink, Nanos timeout);

  /// Ends every stream that `sink` has seen begin.
  void finish(FrameSink& sink);

  struct Stream {
    StreamId id;
    const Schema* schema;  ///< As sinks see it. Valid until the next pump().
    WriterStatus status;
    /// For each counter, the part of its total that was counted before its last reset.
    std::vector<std::uint64_t> origins;
  };
  /// The selected streams that it is reading, by name.
  [[nodiscard]] std::vector<Stream> streams() const;

  /// Every stream in the directory, selected or not.
  [[nodiscard]] std::vector<Schema> available() const;

  /// Whether an engine is publishing to the directory, be it with no stream at the moment.
  [[nodiscard]] bool engine_running() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rdmascope::ring

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/model/frame_sink.h"
#include "engine/model/selection.h"
#include "engine/ring/reader.h"

namespace rdmascope::ring {

/// Room for one block of frames. All the taps of a feed share one, so it stays in the cache.
struct BlockBuffer {
  std::vector<FrameHeader> headers;
  std::vector<std::uint64_t> values;
  std::vector<Flags> flags;
  std::vector<PmaView> pma;
  // One frame before its counters are selected.
  std::vector<std::uint64_t> all_values;
  std::vector<Flags> all_flags;
};

/// Turns one ring into blocks of the selected counters.
class Tap {
 public:
  Tap(Reader reader, const Selection& selection);

  [[nodiscard]] Reader& reader() noexcept { return reader_; }
  [[nodiscard]] const Reader& reader() const noexcept { return reader_; }
  [[nodiscard]] bool selected() const noexcept { return !columns_.empty(); }
  /// With the selected counters only.
  [[nodiscard]] const Schema& schema() const noexcept { return narrowed_ ? *narrowed_ : reader_.schema(); }
  [[nodiscard]] std::vector<std::uint64_t> origins() const;
  /// The most frames that one block holds.
  [[nodiscard]] std::size_t block_frames() const noexcept { return block_frames_; }

  /// The next frame and those that follow it up to the time `until`. Valid until `buffer` is used again.
  [[nodiscard]] FrameBlock read_block(BlockBuffer& buffer, Nanos until);

 private:
  [[nodiscard]] bool read_narrowed(BlockBuffer& buffer, const Destination& to);

  Reader reader_;
  std::vector<std::uint32_t> columns_;  ///< The ring's index of each selected counter.
  std::optional<Schema> narrowed_;
  std::size_t block_frames_ = 0;
};

}  // namespace rdmascope::ring

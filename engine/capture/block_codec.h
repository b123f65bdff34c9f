#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/frame.h"
#include "engine/model/schema.h"

/// Frames as a block that stands alone: each column as differences, split into byte planes and compressed.
namespace rdmascope::capture {

/// Frames of one stream, gathered until they are worth a block.
class BlockEncoder {
 public:
  explicit BlockEncoder(const Schema& schema);

  /// Takes as many of `block`'s frames as fit, from `first` on, and returns how many.
  std::size_t add(const FrameBlock& block, std::size_t first);

  [[nodiscard]] std::span<const FrameHeader> pending() const noexcept { return headers_; }
  [[nodiscard]] bool full() const noexcept { return headers_.size() == capacity_; }

  /// Appends the pending frames, of which there must be some, to `out` and forgets them.
  void seal(std::string& out);

 private:
  std::size_t counters_;
  bool pma_view_;
  std::size_t capacity_;
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
  std::vector<PmaView> pma_;
};

/// Turns blocks back into rows, a cache-sized tile at a time. A column that is constant in a block is written to the
/// tile once, so the work is in proportion to the counters that moved.
class BlockDecoder {
 public:
  /// The most frames that load() would decode, without decoding any. Throws Malformed.
  [[nodiscard]] static std::size_t frames_in(std::string_view block, std::size_t counters);

  /// Checks the whole block, and throws Malformed. Returns its frames' headers, whose `flags` next() fills in.
  std::span<FrameHeader> load(std::string_view block, std::size_t counters, bool pma_view);

  /// The next frames of the block, valid until the next call; none at its end.
  [[nodiscard]] FrameBlock next();

  struct Column {
    std::uint64_t value = 0;  ///< That of the frame before the next one to be decoded.
    std::uint64_t step = 0;   ///< The smallest difference.
    std::size_t width = 0;    ///< Bytes of a difference's excess over `step`.
    const std::uint8_t* planes = nullptr;
  };

 private:
  void read_columns(std::size_t count);
  void read_headers();

  std::string plain_;
  std::vector<Column> columns_;
  std::size_t counters_ = 0;
  std::size_t position_ = 0;
  std::size_t tile_ = 0;
  bool flagged_ = false;
  bool pma_view_ = false;
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
  std::vector<PmaView> pma_;
};

}  // namespace rdmascope::capture

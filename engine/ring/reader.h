#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "engine/base/fd.h"
#include "engine/model/frame.h"
#include "engine/model/schema.h"
#include "engine/ring/layout.h"
#include "engine/ring/mapping.h"
#include "engine/ring/status.h"

namespace rdmascope::ring {

/// Where a frame is copied to. Only `header` is required. The parts hold rubbish unless a frame was returned.
struct Destination {
  FrameHeader* header;
  std::uint64_t* values = nullptr;
  Flags* flags = nullptr;
  PmaView* pma = nullptr;  ///< Left alone if the schema has no PMA view.
};

/// The reading end of one ring file, for one thread. It writes nothing that the writer sees, and never waits.
class Reader {
 public:
  /// Starts at the oldest frame. Trusts nothing in the file: throws an Error that says what is wrong with it.
  explicit Reader(std::string path, Mapping::Access access = Mapping::Access::read);

  [[nodiscard]] const Schema& schema() const noexcept { return schema_; }
  [[nodiscard]] const layout::Geometry& geometry() const noexcept { return geometry_; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// How many frames the ring keeps. One slot is always claimed for the next.
  [[nodiscard]] std::uint64_t capacity() const noexcept { return geometry_.slot_count - 1; }

  // What a seek skips is not lost; what is overwritten afterwards is.
  void seek_first() noexcept { start_at(geometry_.first_seq); }
  void seek_oldest() noexcept { start_at(oldest()); }
  /// To the newest frame, or to the first if there is none yet.
  void seek_latest() noexcept;
  /// To the first frame of a file that has replaced `earlier`. If one engine wrote both, the frames between are lost.
  void resume_from(const Reader& earlier) noexcept;

  /// Copies the next frame. False if there is none yet.
  [[nodiscard]] bool next(const Destination& to) noexcept;
  /// Copies the newest frame, without moving. False if there is none yet.
  [[nodiscard]] bool latest(const Destination& to) noexcept;
  /// The time of the next frame, if there is one. Only a hint: the frame may be overwritten at any moment.
  [[nodiscard]] std::optional<Nanos> next_time() noexcept;
  /// Whether next() has something to do. It is one load, of a line that the writer takes once a frame: spin on this.
  [[nodiscard]] bool ready() const noexcept {
    return trailer_of(cursor_.slot).stamp.load(std::memory_order_relaxed) >= layout::stamp_complete(cursor_.seq);
  }

  [[nodiscard]] WriterStatus status() const noexcept;
  /// See Writer::set_origins(). They may be newer than the last frame that was read.
  void origins(std::span<std::uint64_t> to) const noexcept;

  enum class Fate : char {
    current,
    replaced,  ///< Another file has its name. What it holds can still be read.
    removed,   ///< No file has its name. Likewise.
  };
  [[nodiscard]] Fate fate() const noexcept;
  /// Whether the file has been truncated or scribbled on. No more frames come from one that has.
  [[nodiscard]] bool damaged() noexcept;
  /// Marks it damaged, for a caller that was given a frame that no engine writes.
  void give_up() noexcept { damaged_ = true; }

 private:
  struct Cursor {
    std::uint64_t seq = 0;
    const std::byte* slot = nullptr;
  };

  [[nodiscard]] const layout::Header& header() const noexcept {
    return *reinterpret_cast<const layout::Header*>(mapping_.data());
  }
  [[nodiscard]] const layout::Trailer& trailer_of(const std::byte* slot) const noexcept {
    return *reinterpret_cast<const layout::Trailer*>(slot + geometry_.trailer_offset);
  }
  [[nodiscard]] Cursor cursor_at(std::uint64_t seq) const noexcept;
  [[nodiscard]] std::uint64_t head() const noexcept;
  [[nodiscard]] std::uint64_t published() const noexcept;
  [[nodiscard]] std::uint64_t oldest() const noexcept;
  void start_at(std::uint64_t seq) noexcept;
  [[nodiscard]] bool seek_complete() noexcept;
  [[nodiscard]] bool escape_writer() noexcept;
  [[nodiscard]] bool copy(Cursor at, const Destination& to) const noexcept;

  Cursor cursor_;
  std::uint64_t expected_seq_ = 0;  ///< Frames from here up to the cursor are lost.
  std::uint64_t margin_ = 0;        ///< How far beyond the oldest frame the next escape lands.
  const std::byte* first_slot_ = nullptr;
  const std::byte* slots_end_ = nullptr;
  std::size_t counters_ = 0;
  bool damaged_ = false;
  layout::Geometry geometry_{};  ///< A checked copy: the file's own could change.
  Schema schema_;
  std::string path_;
  Fd file_;
  Mapping mapping_;
};

}  // namespace rdmascope::ring

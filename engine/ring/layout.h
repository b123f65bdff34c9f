#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/model/frame.h"

/// The bytes of a ring file, as doc/formats.md describes them. They are ABI: a change that an older reader could
/// not ignore needs a new major version.
namespace rdmascope::ring::layout {

/// Whatever changes after a file is in place is an atomic word, so that a reader racing the writer is no data race.
using Word = std::atomic<std::uint64_t>;
static_assert(Word::is_always_lock_free && sizeof(Word) == 8 && std::endian::native == std::endian::little);

inline constexpr std::uint64_t kMagic = 0x474e4952414d4452;  // "RDMARING"
inline constexpr std::uint16_t kMajor = 1;
inline constexpr std::uint16_t kMinor = 1;

inline constexpr std::size_t kLine = 64;
inline constexpr std::uint64_t kMinSlots = 4;
inline constexpr std::uint64_t kMaxSeq = std::uint64_t{1} << 62;  ///< So that no stamp overflows.

inline constexpr std::string_view kSuffix = ".ring";
/// The running engine holds a write lock on this file of its directory. It contains the engine's process id.
inline constexpr const char* kEngineFile = ".engine";

/// Written before the file has its name, and never again.
struct Geometry {
  std::uint64_t magic;
  std::uint16_t major;
  std::uint16_t minor;
  std::int32_t pid;
  std::uint64_t engine;  ///< The Unix time at which the engine started: the same in all its rings.
  std::uint64_t file_bytes;
  std::uint64_t first_seq;
  std::uint64_t schema_offset;
  std::uint64_t schema_bytes;
  std::uint64_t origins_offset;
  std::uint64_t slots_offset;
  std::uint64_t slot_count;
  std::uint32_t slot_bytes;
  // Within a slot.
  std::uint32_t flags_offset;
  std::uint32_t values_offset;
  std::uint32_t pma_offset;
  std::uint32_t trailer_offset;
  std::uint32_t reserved[7];
};

/// Each part has a pair of cache lines, since CPUs fetch them in pairs.
struct Header {
  Geometry geometry;

  // Written for every frame. A reader that keeps up never looks here.
  alignas(2 * kLine) Word head;  ///< The sequence number of the next frame.
  Word heartbeat_ns;             ///< CLOCK_MONOTONIC at the last frame.
  Word missed_deadlines;

  // Written seldom.
  alignas(2 * kLine) Word stopped;
  Word cpu;
  Word clock_ahead_ns;
  // Since layout 1.1: the pace in force. The period is 0 in an older ring.
  Word period_ns;
  Word read_cost_ns;
  Word period_limit;
};
static_assert(sizeof(Geometry) == 128 && offsetof(Header, head) == 128 && offsetof(Header, stopped) == 256);

/// The end of a slot. The writer reaches it last, so a reader spinning on the stamp contends for no other line; and a
/// truncation that zeroes any part of a frame takes its stamp too.
struct Trailer {
  Word time_ns;
  Word read_ns;
  Word missed_and_flags;  ///< Missed deadlines in the low half; above them, the union of the frame's flags.
  Word stamp;
};

/// A slot's stamp only grows: 0, then these two for each frame that it holds.
[[nodiscard]] constexpr std::uint64_t stamp_claimed(std::uint64_t seq) noexcept { return 2 * seq + 1; }
[[nodiscard]] constexpr std::uint64_t stamp_complete(std::uint64_t seq) noexcept { return 2 * seq + 2; }

inline constexpr std::size_t kPmaBytes = 76;
static_assert(sizeof(PmaView) == kPmaBytes);

[[nodiscard]] constexpr std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) noexcept {
  return (size + unit - 1) / unit * unit;
}

}  // namespace rdmascope::ring::layout

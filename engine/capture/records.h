#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/capture/contents.h"

/// The records that a capture is made of, as doc/formats.md specifies them.
namespace rdmascope::capture {

static_assert(std::endian::native == std::endian::little, "structures are stored as they are in memory");

inline constexpr std::string_view kMarker = "\x89RSC";
inline constexpr std::uint16_t kVersion = 1;
inline constexpr std::size_t kMaxRecordBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxStreams = 16384;
/// What a file's schemas may take in a sink: six times those of 128 ports with 1000 counters each.
inline constexpr std::size_t kMaxSchemasWeight = std::size_t{192} << 20;
inline constexpr Nanos kLatestTime = Nanos{1} << 62;  // The year 2116: a sum of two times cannot overflow.

enum class RecordType : std::uint16_t { start = 1, stream, block, stream_end, clock, event, end, settings };

struct RecordHeader {
  std::array<char, 4> marker;
  std::uint16_t version;
  RecordType type;
  std::uint32_t number;  ///< From 0, so that a reader can tell how many are gone.
  std::uint32_t length;
  std::uint32_t payload_crc;
  std::uint32_t header_crc;
};
static_assert(sizeof(RecordHeader) == 24);

/// Leads the payload of stream, block and stream_end records.
using StreamKey = std::uint64_t;

/// A record that passed its checksum and still makes no sense.
class Malformed : public Error {
 public:
  using Error::Error;
};

template <class Plain>
void put(std::string& out, const Plain& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Takes a value off the front of `bytes`.
template <class Plain>
[[nodiscard]] Plain take(std::string_view& bytes) {
  if (bytes.size() < sizeof(Plain)) throw Malformed("it is too short");
  Plain value;
  std::memcpy(&value, &bytes.front(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

[[nodiscard]] std::uint32_t checksum(std::string_view bytes);

[[nodiscard]] std::string make_record(RecordType type, std::uint32_t number, std::string_view payload);

/// The header at the front of `bytes`, if one is there with its checksum right.
[[nodiscard]] std::optional<RecordHeader> header_at(std::string_view bytes);

/// Appends `bytes` as one zstd frame.
void compress(std::string_view bytes, std::string& out);
/// What a zstd frame says that it holds. Throws Malformed if it does not say, or says more than `most` bytes.
[[nodiscard]] std::size_t stated_size(std::string_view frame, std::size_t most);
/// Replaces `out` with what one zstd frame holds. Throws Malformed, also if that is more than `most` bytes.
void decompress(std::string_view frame, std::size_t most, std::string& out);

[[nodiscard]] std::string encode(const HostClock& clock);
[[nodiscard]] std::string encode(const Event& event);
[[nodiscard]] std::string encode(const PortSettings& note);
[[nodiscard]] PortSettings decode_settings(std::string_view payload);
[[nodiscard]] HostClock decode_clock(std::string_view payload);
[[nodiscard]] Event decode_event(std::string_view payload);

}  // namespace rdmascope::capture

#include "engine/capture/records.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>

namespace rdmascope::capture {
namespace {

constexpr std::size_t kCheckedHeaderBytes = offsetof(RecordHeader, header_crc);
constexpr int kZstdLevel = 1;  // Byte planes gain from entropy coding, and little from a longer search for matches.
constexpr std::size_t kLongestText = 1024;
constexpr Nanos kUnknownError = -1;

void put_text(std::string& out, std::string_view text) {
  text = text.substr(0, kLongestText);
  put(out, static_cast<std::uint16_t>(text.size()));
  out.append(text);
}

std::string take_text(std::string_view& bytes) {
  const auto length = take<std::uint16_t>(bytes);
  if (length > std::min(bytes.size(), kLongestText)) throw Malformed("a text in it is too long");
  std::string text(bytes.substr(0, length));
  bytes.remove_prefix(length);
  return text;
}

std::optional<Nanos> take_error(std::string_view& bytes) {
  const auto error = take<Nanos>(bytes);
  return error >= 0 && error < kLatestTime ? std::optional(error) : std::nullopt;
}

Nanos take_time(std::string_view& bytes) {
  const auto time = take<Nanos>(bytes);
  if (time < 0 || time >= kLatestTime) throw Malformed("a time in it is out of range");
  return time;
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string make_record(RecordType type, std::uint32_t number, std::string_view payload) {
  RecordHeader header{.version = kVersion,
                      .type = type,
                      .number = number,
                      .length = static_cast<std::uint32_t>(payload.size()),
                      .payload_crc = checksum(payload)};
  std::ranges::copy(kMarker, header.marker.begin());
  header.header_crc = checksum({reinterpret_cast<const char*>(&header), kCheckedHeaderBytes});
  std::string record;
  record.reserve(sizeof header + payload.size());
  put(record, header);
  record.append(payload);
  return record;
}

std::optional<RecordHeader> header_at(std::string_view bytes) {
  if (bytes.size() < sizeof(RecordHeader) || !bytes.starts_with(kMarker)) return std::nullopt;
  const std::uint32_t expected = checksum(bytes.substr(0, kCheckedHeaderBytes));
  const auto header = take<RecordHeader>(bytes);
  return header.header_crc == expected ? std::optional(header) : std::nullopt;
}

void compress(std::string_view bytes, std::string& out) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  const std::size_t start = out.size();
  out.resize(start + ZSTD_compressBound(bytes.size()));
  const std::size_t size =
      ZSTD_compressCCtx(context.get(), out.data() + start, out.size() - start, bytes.data(), bytes.size(), kZstdLevel);
  if (ZSTD_isError(size) != 0) throw Error(std::string("cannot compress a block: ") + ZSTD_getErrorName(size));
  out.resize(start + size);
}

std::size_t stated_size(std::string_view frame, std::size_t most) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());  // Its error codes are huge.
  if (size > most) throw Malformed("it is larger than the format allows");
  return size;
}

void decompress(std::string_view frame, std::size_t most, std::string& out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::size_t size = stated_size(frame, most);
  out.resize(size);
  if (ZSTD_decompressDCtx(context.get(), out.data(), out.size(), frame.data(), frame.size()) != size) {
    throw Malformed("it does not decompress");
  }
}

std::string encode(const HostClock& clock) {
  std::string payload;
  put(payload, clock.estimated_error_ns.value_or(kUnknownError));
  put(payload, clock.max_error_ns.value_or(kUnknownError));
  put(payload, static_cast<std::uint8_t>(clock.synchronised));
  put_text(payload, clock.host);
  put_text(payload, clock.source);
  return payload;
}

HostClock decode_clock(std::string_view payload) {
  HostClock clock;
  clock.estimated_error_ns = take_error(payload);
  clock.max_error_ns = take_error(payload);
  clock.synchronised = take<std::uint8_t>(payload) != 0;
  clock.host = take_text(payload);
  clock.source = take_text(payload);
  return clock;
}

std::string encode(const Event& event) {
  std::string payload;
  for (const Nanos time : {event.time_ns, event.from_ns, event.to_ns}) {
    put(payload, std::clamp<Nanos>(time, 0, kLatestTime - 1));
  }
  for (const std::string* text : {&event.trigger, &event.host, &event.stream}) put_text(payload, *text);
  if (!event.reason.empty()) put_text(payload, event.reason);
  return payload;
}

Event decode_event(std::string_view payload) {
  Event event;
  for (Nanos* time : {&event.time_ns, &event.from_ns, &event.to_ns}) *time = take_time(payload);
  for (std::string* text : {&event.trigger, &event.host, &event.stream}) *text = take_text(payload);
  if (!payload.empty()) event.reason = take_text(payload);
  return event;
}

std::string encode(const PortSettings& note) {
  std::string payload;
  put(payload, std::clamp<Nanos>(note.time_ns, 0, kLatestTime - 1));
  put_text(payload, note.host);
  put_text(payload, note.port);
  put(payload, static_cast<std::uint8_t>(note.settings.size()));
  for (const auto& [key, value] : note.settings) {
    put_text(payload, key);
    put_text(payload, value);
  }
  return payload;
}

PortSettings decode_settings(std::string_view payload) {
  PortSettings note{take_time(payload), take_text(payload), take_text(payload)};
  for (auto left = take<std::uint8_t>(payload); left > 0; --left) {
    std::string key = take_text(payload);
    std::string value = take_text(payload);
    if (topic_of_setting(key)) note.settings[std::move(key)] = std::move(value);
  }
  return note;
}

}  // namespace rdmascope::capture

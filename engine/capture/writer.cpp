#include "engine/capture/writer.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "engine/model/schema_codec.h"

namespace rdmascope::capture {
namespace {

constexpr Nanos kLongestHeld = kSecond;
constexpr std::size_t kMostValuesBetweenFlushes = std::size_t{4} << 20;
/// Bytes of blocks for each byte of a repeated schema.
constexpr std::size_t kRepeatRatio = 256;

/// Nothing for a stream that says no more than what kind of port it is and how fast, as the simulator's do.
std::optional<PortSettings> settings_note_of(const Schema& schema) {
  PortSettings note{0, schema.host, schema.port_name(), settings_of(schema)};
  const auto tells = [](const auto& setting) { return topic_of_setting(setting.first) > SettingTopic::rate; };
  return schema.port && std::ranges::any_of(note.settings, tells) ? std::optional(note) : std::nullopt;
}

}  // namespace

std::string Writer::first_record(const std::string& series) {
  return make_record(RecordType::start, 0, "rdmascope capture\n" + series);
}

Writer::Writer(Output output, const std::string& series) : output_(std::move(output)) { output_(first_record(series)); }

Writer::Writer(const std::string& path, Existing existing)
    : Writer([file = std::make_shared<File>(path, existing)](const std::string& record) { file->write(record); }) {}

void Writer::write(RecordType type, std::string_view payload) { output_(make_record(type, records_++, payload)); }

void Writer::begin_stream(StreamId id, const Schema& schema) {
  const std::string encoded = encode_schema(schema);
  // With the checksum in the key, no damage or joining of files can pair a block with another stream's schema.
  const StreamKey key = StreamKey{checksum(encoded)} << 32 | streams_begun_++;
  std::string description;
  put(description, key);
  compress(encoded, description);
  write(RecordType::stream, description);
  streams_.insert_or_assign(id, Stream{key, std::move(description), BlockEncoder(schema), 0, settings_note_of(schema)});
}

void Writer::note_settings(PortSettings note, Nanos time) {
  Settings& known = settings_[{note.host, note.port}];
  if (known == note.settings) return;
  known = note.settings;
  note.time_ns = time;
  write(RecordType::settings, encode(note));
}

void Writer::frames(StreamId id, const FrameBlock& block) {
  if (block.frames == 0) return;
  Stream& stream = streams_.at(id);
  if (auto note = std::exchange(stream.settings, std::nullopt))
    note_settings(std::move(*note), block.headers[0].time_ns);
  for (std::size_t taken = 0; taken < block.frames;) {
    taken += stream.encoder.add(block, taken);
    if (stream.encoder.full()) write_block(stream);
  }
  held_since_ = std::min(held_since_.value_or(kLatestTime), block.headers[0].time_ns);
  values_since_flush_ += block.frames * block.counters;
  if (block.headers[block.frames - 1].time_ns - *held_since_ >= kLongestHeld ||
      values_since_flush_ >= kMostValuesBetweenFlushes) {
    flush();
  }
}

void Writer::write_block(Stream& stream) {
  payload_.clear();
  put(payload_, stream.key);
  stream.encoder.seal(payload_);
  write(RecordType::block, payload_);

  // The schema is repeated after the first block and then now and again, so that one bad sector cannot cost a stream.
  if (payload_.size() < stream.bytes_until_repeat) {
    stream.bytes_until_repeat -= payload_.size();
  } else {
    write(RecordType::stream, stream.description);
    stream.bytes_until_repeat = kRepeatRatio * stream.description.size();
  }
}

void Writer::end_stream(StreamId id) {
  Stream& stream = streams_.at(id);
  if (!stream.encoder.pending().empty()) write_block(stream);
  payload_.clear();
  put(payload_, stream.key);
  write(RecordType::stream_end, payload_);
  streams_.erase(id);
}

void Writer::note(const HostClock& clock) { write(RecordType::clock, encode(clock)); }

void Writer::note(const Event& event) { write(RecordType::event, encode(event)); }

void Writer::flush() {
  std::vector<Stream*> holding;
  for (auto& [id, stream] : streams_) {
    if (!stream.encoder.pending().empty()) holding.push_back(&stream);
  }
  std::ranges::stable_sort(holding, {}, [](const Stream* stream) { return stream->encoder.pending().front().time_ns; });
  for (Stream* stream : holding) write_block(*stream);
  held_since_.reset();
  values_since_flush_ = 0;
}

void Writer::close() {
  flush();
  streams_.clear();
  write(RecordType::end, "");
}

}  // namespace rdmascope::capture

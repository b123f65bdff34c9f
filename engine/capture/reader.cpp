#include "engine/capture/reader.h"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/base/counted.h"
#include "engine/base/quantity.h"
#include "engine/capture/block_codec.h"
#include "engine/capture/records.h"
#include "engine/model/schema_codec.h"

namespace rdmascope::capture {
namespace {

/// Those of 10,000 ports. Further notes of settings are skipped.
constexpr std::size_t kMostSettingsBytes = std::size_t{12} << 20;
constexpr std::size_t kSniffedBytes = std::size_t{128} << 10;
// Work is counted in decoded values. Our writer packs at most about 3000 into a byte, and gzip gains 4 times on that.
constexpr std::uint64_t kMostWorkInAByte = 16384;
constexpr std::uint64_t kFreeWork = std::uint64_t{1} << 26;
constexpr std::uint64_t kWorkOfAFrame = 48;
constexpr std::uint64_t kWorkOfASchemaByte = 4;

class Reader final : public Player {
 public:
  Reader(Input input, const PlayOptions& options) : Player(input.name()), input_(std::move(input)), options_(options) {}

  bool pump(FrameSink& sink) override {
    if (finished_) return false;
    const std::uint64_t start = input_.offset();
    const auto header = find_record();
    const std::uint64_t skipped = input_.offset() - start;
    if (!header) {
      finish(sink, skipped);
      return false;
    }
    const bool restarts = header->type == RecordType::start;
    const std::uint32_t gone = restarts || header->number < next_number_ ? 0 : header->number - next_number_;
    if (skipped != 0) {
      report_damage(counted(skipped, "byte") + " at offset " + std::to_string(start) + " could not be read", gone);
    } else if (gone != 0) {
      report_damage("a part is missing at offset " + std::to_string(start), gone);
    }
    next_number_ = header->number + 1;

    try {
      handle(sink, header->type, input_.peek(0).substr(sizeof *header, header->length));
    } catch (const Malformed& error) {
      report_damage("the record at offset " + std::to_string(input_.offset()) + " was skipped: " + error.what(), 0);
    }
    input_.skip(sizeof *header + header->length);
    return true;
  }

 private:
  struct Stream {
    StreamId id;
    std::string name;
    std::size_t counters;
    bool pma_view;
    std::size_t weight;
    std::optional<FrameHeader> last;
  };

  /// Skips to the next whole record whose checksums hold, and leaves it in the window.
  std::optional<RecordHeader> find_record() {
    for (std::string_view bytes; !(bytes = input_.peek(sizeof(RecordHeader))).empty();) {
      const auto header = header_at(bytes);
      if (header && header->version != kVersion) {
        throw Error("cannot read " + input_.name() + ": it is a capture of version " + std::to_string(header->version) +
                    ", and this program knows version " + std::to_string(kVersion) + "; use a newer rdmascope");
      }
      if (header && header->length <= kMaxRecordBytes) {
        bytes = input_.peek(sizeof *header + header->length);
        const std::string_view payload = bytes.substr(sizeof *header, header->length);
        if (payload.size() == header->length) {
          if (checksum(payload) == header->payload_crc) return header;
          note_wasted(payload.size());
        }
      }
      input_.skip(std::min(bytes.find(kMarker.front(), 1), bytes.size()));
    }
    return std::nullopt;
  }

  /// Damage wastes each byte once. A file of nothing but overlapping headers would take quadratic time.
  void note_wasted(std::size_t bytes) {
    wasted_ += bytes;
    if (wasted_ > 4 * (input_.offset() + kMaxRecordBytes)) {
      throw Error("cannot read " + input_.name() + ": it is damaged beyond repair");
    }
  }

  /// A few bytes can stand for millions of values, so a file may ask only for work in proportion to its size.
  void charge(std::uint64_t work) {
    work_ += work;
    if (work_ > kFreeWork + kMostWorkInAByte * std::min(input_.offset(), input_.stored_bytes())) {
      throw Error("cannot read " + input_.name() + ": it unpacks to more than " + std::to_string(kMostWorkInAByte) +
                  " values for each of its bytes, which no recording does");
    }
  }

  void handle(FrameSink& sink, RecordType type, std::string_view payload) {
    switch (type) {
      case RecordType::start:  // Not the first if captures were joined with cat.
        if (unclosed_) report_unclosed(0);
        end_streams(sink);
        break;
      case RecordType::stream:
        begin_stream(sink, payload);
        break;
      case RecordType::block:
        play_block(sink, payload);
        break;
      case RecordType::stream_end:
        if (const auto found = streams_.find(take<StreamKey>(payload)); found != streams_.end())
          end_stream(sink, found);
        break;
      case RecordType::clock:
        note_clock(decode_clock(payload));
        break;
      case RecordType::event:
        if (contents_.events.size() < Contents::kMostListed) contents_.events.push_back(decode_event(payload));
        break;
      case RecordType::settings:
        settings_bytes_ += payload.size();
        if (settings_bytes_ <= kMostSettingsBytes) contents_.settings.push_back(decode_settings(payload));
        break;
      case RecordType::end:
        end_streams(sink);
        break;
      default:  // From a later version, and safe to skip.
        return;
    }
    unclosed_ = type != RecordType::end;
  }

  void begin_stream(FrameSink& sink, std::string_view payload) {
    const auto key = take<StreamKey>(payload);
    if (streams_.contains(key)) return;
    charge(kWorkOfASchemaByte * stated_size(payload, kMaxSchemaBytes));
    decompress(payload, kMaxSchemaBytes, schema_bytes_);
    Schema schema;
    try {
      schema = decode_schema(schema_bytes_);
    } catch (const Error& error) {
      throw Malformed(error.what());
    }
    const std::size_t weight = weight_of(schema);
    charge(kWorkOfASchemaByte * weight);
    if (streams_.size() == kMaxStreams || weight_ + weight > kMaxSchemasWeight) {
      throw Error("cannot read " + input_.name() + ": it has more than " + std::to_string(kMaxStreams) +
                  " streams or " + format_size(kMaxSchemasWeight) + " of schemas open at once");
    }
    if (options_.line_rate_bps != 0) schema.rate_bps = options_.line_rate_bps;
    // A stream whose end record was lost must end before its successor begins.
    const std::string name = schema.host + '\0' + schema.name;
    if (const auto old = keys_by_name_.find(name); old != keys_by_name_.end() && !contents_.complete) {
      end_stream(sink, streams_.find(old->second));
    }
    const StreamId id = announce(sink, schema);
    streams_.emplace(key, Stream{id, name, schema.counters.size(), schema.pma_view, weight});
    keys_by_name_[name] = key;
    weight_ += weight;
  }

  void play_block(FrameSink& sink, std::string_view payload) {
    const auto found = streams_.find(take<StreamKey>(payload));
    if (found == streams_.end()) {
      ++orphans_;
      return;
    }
    Stream& stream = found->second;
    charge(BlockDecoder::frames_in(payload, stream.counters) * (kWorkOfAFrame + stream.counters));
    const auto headers = decoder_.load(payload, stream.counters, stream.pma_view);
    if (FrameHeader& first = headers.front(); stream.last) {
      if (first.time_ns < stream.last->time_ns) throw Malformed("it is earlier than the block before it");
      if (!contents_.complete && first.seq > stream.last->seq && first.seq - stream.last->seq - 1 > first.lost) {
        const std::uint64_t gone = first.seq - stream.last->seq - 1 - first.lost;
        warn(stream.name.substr(stream.name.find('\0') + 1) + " lacks " + counted(gone, "sample") +
             " between time_ns " + std::to_string(stream.last->time_ns) + " and " + std::to_string(first.time_ns) +
             " (" + format_duration(first.time_ns - stream.last->time_ns) + ")");
        first.lost += gone;
      }
    }
    stream.last = headers.back();
    for (FrameBlock tile; (tile = decoder_.next()).frames != 0;) deliver(sink, stream.id, tile);
  }

  void end_stream(FrameSink& sink, std::map<StreamKey, Stream>::iterator stream) {
    const StreamId id = stream->second.id;
    weight_ -= stream->second.weight;
    keys_by_name_.erase(stream->second.name);
    streams_.erase(stream);
    sink.end_stream(id);
  }

  void end_streams(FrameSink& sink) {
    std::map<StreamId, StreamKey> in_order;
    for (const auto& [key, stream] : streams_) in_order.emplace(stream.id, key);
    for (const auto& [id, key] : in_order) end_stream(sink, streams_.find(key));
  }

  void finish(FrameSink& sink, std::uint64_t left_over) {
    finished_ = true;
    if (orphans_ != 0)
      report_damage(counted(orphans_, "block") + " had to be skipped because their schema is missing", 0);
    if (unclosed_ || next_number_ == 0) {
      report_unclosed(left_over);
    } else if (left_over != 0) {
      report_damage(counted(left_over, "byte") + " after the end of the capture could not be read", 0);
    }
    end_streams(sink);
  }

  void report_unclosed(std::uint64_t left_over) {
    contents_.complete = false;
    Nanos earliest = contents_.last_ns;
    for (const auto& [key, stream] : streams_)
      earliest = std::min(earliest, stream.last ? stream.last->time_ns : earliest);
    const std::string end = "time_ns " + std::to_string(contents_.last_ns) + " (" +
                            format_duration(contents_.last_ns - contents_.first_ns) + " in)";
    std::string extent = "It stops at " + end;
    if (earliest < contents_.last_ns)
      extent += ", some streams up to " + format_duration(contents_.last_ns - earliest) + " sooner";
    warn(
        "the capture was not closed: it is still being written, its recorder was killed or ran out of disk, or this "
        "copy is truncated. " +
        (contents_.frames == 0 ? "It has no finished block" : extent + ", and whatever followed is gone") +
        (left_over == 0 ? "" : "; its last " + counted(left_over, "byte") + " are not a whole record"));
  }

  void report_damage(const std::string& what, std::uint32_t records_gone) {
    contents_.complete = false;
    warn("the capture is damaged: " + what +
         (records_gone == 0 ? "" : ", which cost " + counted(records_gone, "record")));
  }

  Input input_;
  PlayOptions options_;
  BlockDecoder decoder_;
  std::string schema_bytes_;
  std::map<StreamKey, Stream> streams_;
  std::map<std::string, StreamKey> keys_by_name_;
  std::size_t weight_ = 0;
  std::uint32_t next_number_ = 0;
  std::uint64_t orphans_ = 0;
  std::uint64_t wasted_ = 0;
  std::uint64_t work_ = 0;
  bool unclosed_ = false;
  std::size_t settings_bytes_ = 0;
  bool finished_ = false;
};

}  // namespace

bool holds_capture(Input& input) {
  if (input.peek(kMarker.size()).starts_with(kMarker)) return true;
  const std::string_view bytes = input.peek(kSniffedBytes).substr(0, kSniffedBytes);
  for (auto at = bytes.find(kMarker); at != std::string_view::npos; at = bytes.find(kMarker, at + 1)) {
    if (header_at(bytes.substr(at))) return true;
  }
  return false;
}

std::unique_ptr<Player> read_capture(Input input, const PlayOptions& options) {
  return std::make_unique<Reader>(std::move(input), options);
}

}  // namespace rdmascope::capture

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "engine/capture/block_codec.h"
#include "engine/capture/contents.h"
#include "engine/capture/file.h"
#include "engine/capture/records.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::capture {

/// Writes frames as a capture. The same calls always give the same bytes. Any call may throw an Error.
///
/// No frame is held back for more than a second of the frames' own time, nor for more than a few million values of
/// other streams, which is how far out of order a reader can find two streams.
class Writer final : public FrameSink {
 public:
  /// Is given one whole record at a time.
  using Output = std::function<void(std::string record)>;

  /// `series` names the recording that the file is a part of, if it has several.
  explicit Writer(Output output, const std::string& series = "");
  Writer(const std::string& path, Existing existing);

  /// What a capture of that series begins with.
  [[nodiscard]] static std::string first_record(const std::string& series);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;

  void note(const HostClock& clock);
  void note(const Event& event);

  /// Writes every frame that it holds.
  void flush();
  /// Ends the streams and marks the capture as whole. Without it, readers say that the end is missing.
  void close();

 private:
  struct Stream {
    StreamKey key;
    std::string description;  ///< The payload of its stream record.
    BlockEncoder encoder;
    std::size_t bytes_until_repeat = 0;
    std::optional<PortSettings> settings;  ///< Until its first frame gives them a time.
  };

  void write(RecordType type, std::string_view payload);
  void write_block(Stream& stream);
  void note_settings(PortSettings note, Nanos time);

  Output output_;
  std::map<StreamId, Stream> streams_;
  std::map<std::pair<std::string, std::string>, Settings> settings_;  ///< The last note, by host and port.
  std::string payload_;
  std::uint32_t records_ = 1;
  std::uint32_t streams_begun_ = 0;
  std::optional<Nanos> held_since_;
  std::size_t values_since_flush_ = 0;
};

}  // namespace rdmascope::capture

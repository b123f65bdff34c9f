#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/capture/writer.h"
#include "engine/record/file_series.h"
#include "engine/record/spool.h"

namespace rdmascope::record {

/// Writes frames to a capture, or to a series of them of which each stands alone. The disk is another thread's
/// business: its errors are thrown by a later call.
class Archive final : public FrameSink {
 public:
  struct Options {
    std::string path;
    capture::Existing existing = capture::Existing::refuse;
    // Each is 0 for no limit.
    std::uint64_t rotate_size = 0;
    Nanos rotate_time = 0;
    std::uint64_t max_disk = 0;

    [[nodiscard]] bool rotates() const noexcept { return rotate_size != 0 || rotate_time != 0; }
  };
  struct Totals {
    std::uint64_t frames = 0;
    std::uint64_t values = 0;
    std::uint64_t lost = 0;
    std::uint64_t bytes = 0;
    std::uint64_t events = 0;
    std::uint64_t files = 0;
  };

  /// Creates the first file, or throws an Error.
  explicit Archive(const Options& options);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;
  void note(const capture::Event& event);

  /// Call it often, with or without frames: it sees to it that none waits a second to be written, and
  /// starts a new file if the current one has been deleted or truncated.
  void tick(Nanos monotonic);
  /// Returns once everything is on the disk.
  void close();

  [[nodiscard]] const std::string& first_path() const noexcept { return first_path_; }
  [[nodiscard]] const Totals& totals() const noexcept { return totals_; }

 private:
  void start_capture();
  void rotate();
  void rotate_if_due(Nanos time);

  Options options_;
  FileSeries files_;  ///< Once the first file exists, only the spool's thread touches it.
  std::string first_path_;
  std::atomic<bool> spoilt_{false};  ///< The spool's word that frames are going where nobody can read them.
  Spool spool_;
  std::optional<capture::Writer> writer_;
  std::map<StreamId, Schema> streams_;
  Totals totals_;
  std::uint64_t rotate_at_bytes_ = 0;
  std::optional<Nanos> first_frame_ns_;  ///< In this file.
  Nanos next_flush_ = 0;
  Nanos next_clock_note_ = 0;
};

}  // namespace rdmascope::record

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
    FileNames names;
    capture::Existing existing = capture::Existing::refuse;
    // Each is 0 for no limit.
    std::uint64_t rotate_size = 0;
    Nanos rotate_time = 0;
    std::uint64_t max_disk = 0;
    /// A file is created at an event and ended by end_window(), so that none is open or empty in between.
    bool file_per_window = false;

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

  /// Creates the first file, or checks that it could. Throws an Error.
  explicit Archive(const Options& options);

  void begin_stream(StreamId id, const Schema& schema) override;
  void frames(StreamId id, const FrameBlock& block) override;
  void end_stream(StreamId id) override;
  void note(const capture::Event& event);
  /// The frames around the events so far have all come. `done` gets their files, on another thread, once those are on
  /// the disk.
  void end_window(FileSeries::Synced done);

  /// Call it often, with or without frames: it sees to it that none waits a second to be written, and
  /// starts a new file if the current one has been deleted or truncated.
  void tick(Nanos monotonic);
  /// Returns once everything is on the disk.
  void close();

  /// With a file for each window, the pattern of their names.
  [[nodiscard]] const std::string& first_path() const noexcept { return first_path_; }
  [[nodiscard]] const Totals& totals() const noexcept { return totals_; }

 private:
  void start_capture();
  void end_capture();
  void rotate(Nanos time);
  void rotate_if_due(Nanos time);

  Options options_;
  FileSeries files_;  ///< After construction, only the spool's thread touches it.
  std::string first_path_;
  std::atomic<bool> spoilt_{false};  ///< The spool's word that frames are going where nobody can read them.
  Spool spool_;
  std::optional<capture::Writer> writer_;  ///< Empty while no file is open.
  std::map<StreamId, Schema> streams_;
  Totals totals_;
  std::uint64_t rotate_at_bytes_ = 0;
  std::optional<Nanos> first_frame_ns_;  ///< In this file.
  Nanos next_flush_ = 0;
  Nanos next_clock_note_ = 0;
};

}  // namespace rdmascope::record

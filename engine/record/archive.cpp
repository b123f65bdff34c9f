#include "engine/record/archive.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "engine/base/log.h"

namespace rdmascope::record {
namespace {

constexpr Nanos kFlushPeriod = 500 * kMillisecond;
constexpr Nanos kClockNotePeriod = 60 * kSecond;
/// Beyond this the recorder waits for the disk, and the frames that the rings then overwrite are counted as lost.
constexpr std::size_t kMostSpooledBytes = std::size_t{128} << 20;
constexpr std::size_t kJobOverhead = 128;

std::string series_of(const Archive::Options& options) { return options.rotates() ? options.names.series() : ""; }

}  // namespace

Archive::Archive(const Options& options)
    : options_(options),
      files_({.names = options.names,
              .existing = options.existing,
              .numbered = options.rotates(),
              .max_disk = options.max_disk,
              .first_bytes = capture::Writer::first_record(series_of(options))}),
      first_path_(options.names.pattern()),
      spool_(kMostSpooledBytes),
      next_clock_note_(monotonic_now() + kClockNotePeriod) {
  if (!options.file_per_window) {
    files_.start_next(unix_now());
    first_path_ = files_.current_path();
    start_capture();
  } else if (::faccessat(AT_FDCWD, (options.names.directory() + '.').c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    throw Error("cannot create " + first_path_ + ": " + errno_text(errno));
  }
}

void Archive::start_capture() {
  const std::uint64_t start = totals_.bytes;
  ++totals_.files;
  const auto output = [this](std::string record) {
    const std::size_t size = record.size();
    totals_.bytes += size;
    spool_.post(size + kJobOverhead, [this, bytes = std::move(record)] { files_.write(bytes); });
  };
  writer_.emplace(output, series_of(options_));
  writer_->note(capture::read_host_clock());
  for (const auto& [id, schema] : streams_) writer_->begin_stream(id, schema);
  // However many schemas there are, a file has room for frames.
  rotate_at_bytes_ = start + std::max(options_.rotate_size, 2 * (totals_.bytes - start));
  first_frame_ns_.reset();
}

void Archive::rotate(Nanos time) {
  if (writer_) writer_->close();
  spool_.post(kJobOverhead, [this, time] { files_.start_next(time); });
  start_capture();
}

void Archive::rotate_if_due(Nanos time) {
  if (!writer_) return rotate(time);
  if (!first_frame_ns_) return;
  const bool large = options_.rotate_size != 0 && totals_.bytes >= rotate_at_bytes_;
  const bool old = options_.rotate_time != 0 && time - *first_frame_ns_ >= options_.rotate_time;
  if (large || old) rotate(time);
}

void Archive::begin_stream(StreamId id, const Schema& schema) {
  streams_.emplace(id, schema);
  if (writer_) writer_->begin_stream(id, schema);
}

void Archive::frames(StreamId id, const FrameBlock& block) {
  if (block.frames == 0) return;
  rotate_if_due(block.headers[0].time_ns);
  if (!first_frame_ns_) first_frame_ns_ = block.headers[0].time_ns;
  writer_->frames(id, block);
  totals_.frames += block.frames;
  totals_.values += block.frames * block.counters;
  for (std::size_t i = 0; i < block.frames; ++i) totals_.lost += block.headers[i].lost;
}

void Archive::end_stream(StreamId id) {
  streams_.erase(id);
  if (writer_) writer_->end_stream(id);
}

void Archive::note(const capture::Event& event) {
  rotate_if_due(event.time_ns);
  writer_->note(event);
  spool_.post(kJobOverhead, [this] { files_.list_paths(); });
  ++totals_.events;
}

void Archive::end_window(FileSeries::Synced done) {
  if (writer_) writer_->flush();
  if (options_.file_per_window) end_capture();
  spool_.post(kJobOverhead, [this, done = std::move(done)] { files_.sync_then(done); });
}

void Archive::end_capture() {
  if (writer_) writer_->close();
  writer_.reset();
  spool_.post(kJobOverhead, [this] { files_.close_file(); });
}

void Archive::tick(Nanos monotonic) {
  if (spoilt_.exchange(false) && writer_) {
    rotate(unix_now());
    spool_.post(kJobOverhead, [this] {
      log::warn("the capture was deleted or truncated while it was being written; going on in " +
                files_.current_path());
    });
  }
  if (monotonic < next_flush_) return;
  next_flush_ = monotonic + kFlushPeriod;
  // An idle flight recorder's file does not grow.
  if (monotonic >= next_clock_note_ && writer_ && !streams_.empty()) {
    next_clock_note_ = monotonic + kClockNotePeriod;
    writer_->note(capture::read_host_clock());
  }
  if (writer_) writer_->flush();
  // Also with no file open, since this is how the disk's errors come back.
  spool_.post(kJobOverhead, [this] {
    files_.sync_soon();
    if (files_.spoilt()) spoilt_ = true;
  });
}

void Archive::close() {
  end_capture();
  spool_.post(kJobOverhead, [this] { files_.sync(); });
  spool_.drain();
}

}  // namespace rdmascope::record

#include "engine/record/archive.h"

#include <algorithm>
#include <utility>

#include "engine/base/log.h"

namespace rdmascope::record {
namespace {

constexpr Nanos kFlushPeriod = 500 * kMillisecond;
constexpr Nanos kClockNotePeriod = 60 * kSecond;
/// Beyond this the recorder waits for the disk, and the frames that the rings then overwrite are counted as lost.
constexpr std::size_t kMostSpooledBytes = std::size_t{128} << 20;
constexpr std::size_t kJobOverhead = 128;

}  // namespace

Archive::Archive(const Options& options)
    : options_(options),
      files_({.path = options.path,
              .existing = options.existing,
              .numbered = options.rotates(),
              .max_disk = options.max_disk}),
      first_path_(files_.current_path()),
      spool_(kMostSpooledBytes),
      next_clock_note_(monotonic_now() + kClockNotePeriod) {
  start_capture();
}

void Archive::start_capture() {
  const std::uint64_t start = totals_.bytes;
  ++totals_.files;
  writer_.emplace([this](std::string record) {
    const std::size_t size = record.size();
    totals_.bytes += size;
    spool_.post(size + kJobOverhead, [this, bytes = std::move(record)] { files_.write(bytes); });
  });
  writer_->note(capture::read_host_clock());
  for (const auto& [id, schema] : streams_) writer_->begin_stream(id, schema);
  // However many schemas there are, a file has room for frames.
  rotate_at_bytes_ = start + std::max(options_.rotate_size, 2 * (totals_.bytes - start));
  first_frame_ns_.reset();
}

void Archive::rotate() {
  writer_->close();
  spool_.post(kJobOverhead, [this] { files_.start_next(); });
  start_capture();
}

void Archive::rotate_if_due(Nanos time) {
  if (!first_frame_ns_) return;
  const bool large = options_.rotate_size != 0 && totals_.bytes >= rotate_at_bytes_;
  const bool old = options_.rotate_time != 0 && time - *first_frame_ns_ >= options_.rotate_time;
  if (large || old) rotate();
}

void Archive::begin_stream(StreamId id, const Schema& schema) {
  streams_.emplace(id, schema);
  writer_->begin_stream(id, schema);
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
  writer_->end_stream(id);
}

void Archive::note(const capture::Event& event) {
  rotate_if_due(event.time_ns);
  writer_->note(event);
  ++totals_.events;
}

void Archive::tick(Nanos monotonic) {
  if (spoilt_.exchange(false)) {
    rotate();
    spool_.post(kJobOverhead, [this] {
      log::warn("the capture was deleted or truncated while it was being written; going on in " +
                files_.current_path());
    });
  }
  if (monotonic < next_flush_) return;
  next_flush_ = monotonic + kFlushPeriod;
  // An idle flight recorder's file does not grow.
  if (monotonic >= next_clock_note_ && !streams_.empty()) {
    next_clock_note_ = monotonic + kClockNotePeriod;
    writer_->note(capture::read_host_clock());
  }
  writer_->flush();
  spool_.post(kJobOverhead, [this] {
    files_.sync_soon();
    if (files_.spoilt()) spoilt_ = true;
  });
}

void Archive::close() {
  writer_->close();
  spool_.post(kJobOverhead, [this] { files_.sync(); });
  spool_.drain();
}

}  // namespace rdmascope::record

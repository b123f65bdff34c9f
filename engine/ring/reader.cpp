#include "engine/ring/reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/ring/description.h"
#include "engine/ring/files.h"
#include "engine/ring/words.h"

namespace rdmascope::ring {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
/// Bounds every retry loop. A reader gets that far only if the writer laps it during each copy.
constexpr int kAttempts = 64;

const Word* words_at(const std::byte* start, std::size_t offset) noexcept {
  return reinterpret_cast<const Word*>(start + offset);
}

}  // namespace

Reader::Reader(std::string path, Mapping::Access access) : path_(std::move(path)) {
  Description description = open_ring(path_);
  file_ = std::move(description.file);
  geometry_ = description.geometry;
  schema_ = std::move(description.schema);
  mapping_ = Mapping(file_, geometry_.file_bytes, access);
  counters_ = schema_.counters.size();
  first_slot_ = mapping_.data() + geometry_.slots_offset;
  slots_end_ = first_slot_ + geometry_.slot_count * geometry_.slot_bytes;
  seek_oldest();
}

Reader::Cursor Reader::cursor_at(std::uint64_t seq) const noexcept {
  return {seq, first_slot_ + (seq - geometry_.first_seq) % geometry_.slot_count * geometry_.slot_bytes};
}

std::uint64_t Reader::head() const noexcept {
  // Every frame below it is complete. Pairs with the release store of the head in Writer::publish().
  return std::clamp(header().head.load(std::memory_order_acquire), geometry_.first_seq, layout::kMaxSeq);
}

std::uint64_t Reader::published() const noexcept {
  // The head moves after the stamp, and a writer can be stopped or killed between the two.
  const Cursor at = cursor_at(head());
  // Pairs with the release store of the stamp in Writer::publish().
  const bool complete = trailer_of(at.slot).stamp.load(std::memory_order_acquire) >= layout::stamp_complete(at.seq);
  return at.seq + (complete ? 1 : 0);
}

std::uint64_t Reader::oldest() const noexcept {
  const std::uint64_t end = head();
  return end - std::min(end - geometry_.first_seq, capacity());
}

void Reader::start_at(std::uint64_t seq) noexcept {
  cursor_ = cursor_at(seq);
  expected_seq_ = seq;
}

void Reader::seek_latest() noexcept { start_at(std::max(published(), geometry_.first_seq + 1) - 1); }

void Reader::resume_from(const Reader& earlier) noexcept {
  seek_first();
  if (earlier.geometry_.engine == geometry_.engine) expected_seq_ = std::min(earlier.expected_seq_, expected_seq_);
}

/// Moves on to the oldest frame, after being lapped. That one is about to be overwritten too, so a reader that keeps
/// losing the race lands further ahead each time; and one whose writer has stopped loses nothing that it could read.
[[gnu::cold]] bool Reader::escape_writer() noexcept {
  const std::uint64_t first_kept = oldest();
  // The head is stored before the stamp that lapped us, so it must agree.
  damaged_ = first_kept <= cursor_.seq;
  if (damaged_) return false;
  const bool lapped_again = cursor_.seq != expected_seq_;
  margin_ = lapped_again ? std::min(2 * margin_ + 1, capacity() / 2) : 0;
  cursor_ = cursor_at(first_kept + margin_);
  return true;
}

/// True once the cursor is at a frame that was complete a moment ago.
inline bool Reader::seek_complete() noexcept {
  for (int attempt = 0; attempt < kAttempts && !damaged_; ++attempt) {
    // Pairs with the release stores of stamps in Writer::publish().
    const std::uint64_t stamp = trailer_of(cursor_.slot).stamp.load(std::memory_order_acquire);
    const std::uint64_t wanted = layout::stamp_complete(cursor_.seq);
    if (stamp == wanted) return true;
    if (stamp < wanted || !escape_writer()) break;
  }
  return false;
}

/// Call only after an acquire load has shown the frame complete. False if it was overwritten meanwhile.
inline bool Reader::copy(Cursor at, const Destination& to) const noexcept {
  const layout::Trailer& trailer = trailer_of(at.slot);
  if (to.values != nullptr) {
    // Each line comes from the writer's core. Ask for all at once: a word-by-word copy gets only a few in flight.
    const Word* const values = words_at(at.slot, geometry_.values_offset);
    for (std::size_t i = 0; i < counters_; i += layout::kLine / sizeof(Word)) __builtin_prefetch(values + i);
    load_words(to.values, values, counters_);
  }
  const std::uint64_t missed_and_flags = trailer.missed_and_flags.load(kRelaxed);
  const auto any_flags = static_cast<Flags>(missed_and_flags >> 32);
  *to.header = {.seq = at.seq,
                .time_ns = static_cast<Nanos>(trailer.time_ns.load(kRelaxed)),
                .read_ns = static_cast<Nanos>(trailer.read_ns.load(kRelaxed)),
                .missed = static_cast<std::uint32_t>(missed_and_flags),
                .flags = any_flags};
  if (to.flags != nullptr && any_flags == 0) std::memset(to.flags, 0, counters_);
  if (to.flags != nullptr && any_flags != 0) load_bytes(to.flags, words_at(at.slot, geometry_.flags_offset), counters_);
  if (to.pma != nullptr && schema_.pma_view) {
    load_bytes(to.pma, words_at(at.slot, geometry_.pma_offset), layout::kPmaBytes);
  }
  // Keeps the copy ahead of the check on Arm, which could otherwise accept a torn frame. Pairs with the release fence
  // in Writer::publish(). A mapping that was lost during the copy fails the check too, since it is all zeros.
  std::atomic_thread_fence(std::memory_order_acquire);
  return trailer.stamp.load(kRelaxed) == layout::stamp_complete(at.seq);
}

bool Reader::next(const Destination& to) noexcept {
  for (int attempt = 0; attempt < kAttempts && seek_complete(); ++attempt) {
    if (!copy(cursor_, to)) continue;
    to.header->lost = cursor_.seq - expected_seq_;
    expected_seq_ = ++cursor_.seq;
    cursor_.slot += geometry_.slot_bytes;
    if (cursor_.slot == slots_end_) cursor_.slot = first_slot_;
    return true;
  }
  return false;
}

bool Reader::latest(const Destination& to) noexcept {
  for (int attempt = 0; attempt < kAttempts && !damaged_; ++attempt) {
    const std::uint64_t end = published();
    if (end == geometry_.first_seq) break;
    if (copy(cursor_at(end - 1), to)) return true;
  }
  return false;
}

std::optional<Nanos> Reader::next_time() noexcept {
  if (!seek_complete()) return std::nullopt;
  return static_cast<Nanos>(trailer_of(cursor_.slot).time_ns.load(kRelaxed));
}

WriterStatus Reader::status() const noexcept {
  // The lock first: a writer that ends cleanly says so before it lets go.
  const bool alive = has_writer(file_);
  // Pairs with the release store in Writer::mark_stopped().
  const bool stopped = header().stopped.load(std::memory_order_acquire) != 0;
  WriterStatus status = running_status(header(), {schema_.period_ns, schema_.read_cost_ns});
  if (stopped || !alive) status.state = stopped ? WriterState::stopped : WriterState::killed;
  status.pid = geometry_.pid;
  status.published = published();
  return status;
}

void Reader::origins(std::span<std::uint64_t> to) const noexcept {
  load_words(to.data(), words_at(mapping_.data(), geometry_.origins_offset), std::min(to.size(), counters_));
}

Reader::Fate Reader::fate() const noexcept {
  const std::optional<FileId> named = id_of(path_);
  if (!named) return Fate::removed;
  return named == id_of(file_) ? Fate::current : Fate::replaced;
}

bool Reader::damaged() noexcept {
  // The size first, so that an unguarded mapping is not touched once it is known to be short.
  damaged_ = damaged_ || size_of(file_) < static_cast<off_t>(geometry_.file_bytes) ||
             std::memcmp(&header().geometry, &geometry_, sizeof geometry_) != 0 || (head() > cursor_.seq && !ready()) ||
             mapping_.lost();
  return damaged_;
}

}  // namespace rdmascope::ring

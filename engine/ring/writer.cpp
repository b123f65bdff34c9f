#include "engine/ring/writer.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "engine/base/log.h"
#include "engine/base/quantity.h"
#include "engine/model/schema_codec.h"
#include "engine/ring/files.h"
#include "engine/ring/sizing.h"
#include "engine/ring/words.h"

namespace rdmascope::ring {
namespace {

constexpr std::size_t kSlotsAhead = 4;
constexpr auto kRelaxed = std::memory_order_relaxed;

Word* words_at(std::byte* start, std::size_t offset) noexcept { return reinterpret_cast<Word*>(start + offset); }

}  // namespace

Writer::Writer(const Directory& directory, const Schema& schema, Options options)
    : next_seq_(options.first_seq),
      counters_(schema.counters.size()),
      pma_view_(schema.pma_view),
      path_(directory.path() + '/' + file_name_of(schema.name)) {
  try {
    const std::string encoded = encode_schema(schema);
    (void)decode_schema(encoded);  // Better an error here than a ring that every reader refuses.
    Directory::Draft draft(directory);
    geometry_ = lay_out(schema, encoded.size());
    geometry_.pid = ::getpid();
    geometry_.engine = directory.engine();
    geometry_.first_seq = options.first_seq;
    const Nanos shortest_period = options.shortest_period_ns != 0 ? options.shortest_period_ns : schema.period_ns;
    allocate_slots(draft.file(), geometry_, shortest_period, options.bytes);

    mapping_ = Mapping(draft.file(), geometry_.file_bytes, Mapping::Access::write);
    header_ = reinterpret_cast<layout::Header*>(mapping_.data());
    slot_ = first_slot_ = mapping_.data() + geometry_.slots_offset;
    slots_end_ = mapping_.data() + geometry_.file_bytes;
    std::memcpy(mapping_.data() + geometry_.schema_offset, encoded.data(), encoded.size());
    header_->geometry = geometry_;
    header_->head.store(options.first_seq, kRelaxed);
    header_->heartbeat_ns.store(monotonic_now(), kRelaxed);
    set_cpu(-1);
    set_pace({schema.period_ns, schema.read_cost_ns});
    file_ = draft.put_in_place(file_name_of(schema.name));
  } catch (const Error& error) {
    throw Error("cannot create the ring of " + schema.name + " in " + directory.path() + ": " + error.what());
  }
  if (geometry_.slot_count < options.bytes / geometry_.slot_bytes) {
    log::warn(schema.name + ": its ring has only " + format_size(slots_end_ - first_slot_) + ", since " +
              directory.path() + " is short of space");
  }
}

Writer::~Writer() { mark_stopped(); }

layout::Trailer& Writer::trailer_of(std::byte* slot) const noexcept {
  return *reinterpret_cast<layout::Trailer*>(slot + geometry_.trailer_offset);
}

[[gnu::noinline]] void Writer::store_extras(std::byte* slot, const Sample& sample) const noexcept {
  if (sample.any_flags != 0) store_words(words_at(slot, geometry_.flags_offset), sample.flags, (counters_ + 7) / 8);
  if (pma_view_) store_bytes(words_at(slot, geometry_.pma_offset), sample.pma, layout::kPmaBytes);
}

template <std::size_t kBytes>
[[gnu::always_inline]] inline void Writer::publish_with(const Sample& sample) noexcept {
  std::byte* const slot = slot_;
  if (sample.any_flags != 0 || pma_view_) store_extras(slot, sample);

  // Read now: the compiler reloads members after every atomic store.
  const std::uint64_t seq = next_seq();
  layout::Header& header = *header_;
  layout::Trailer& trailer = trailer_of(slot);
  std::byte* const after = slot + geometry_.slot_bytes;
  slot_ = after == slots_end_ ? first_slot_ : after;
  Word& next_stamp = trailer_of(slot_).stamp;
  const std::uint64_t missed_deadlines = missed_deadlines_ += sample.missed;

  store_words<kBytes>(words_at(slot, geometry_.values_offset), sample.values, counters_);
  trailer.time_ns.store(sample.time_ns, kRelaxed);
  trailer.read_ns.store(sample.read_ns, kRelaxed);
  trailer.missed_and_flags.store(sample.missed | std::uint64_t{sample.any_flags} << 32, kRelaxed);
  // Publishes the frame. Pairs with the acquire load of the stamp in Reader::seek_complete().
  trailer.stamp.store(layout::stamp_complete(seq), std::memory_order_release);

  header.heartbeat_ns.store(sample.monotonic_ns, kRelaxed);
  header.missed_deadlines.store(missed_deadlines, kRelaxed);
  // Every frame below the head is complete. Pairs with the acquire load in Reader::head().
  header.head.store(seq + 1, std::memory_order_release);
  next_seq_.store(seq + 1, kRelaxed);

  // The next slot is claimed now, not when its frame is ready, so a waiting reader's line is taken once a frame.
  // Release: whoever sees this and so is lapped also sees the new head. Pairs with the same load as the other stamp.
  next_stamp.store(layout::stamp_claimed(seq + 1), std::memory_order_release);
  // Keeps the claim ahead of the next frame's payload on Arm: a reader that copies any of that payload then fails its
  // check of the old stamp. Pairs with the acquire fence in Reader::copy().
  std::atomic_thread_fence(std::memory_order_release);

  // Last, so that it delays no reader. Far enough on that none is waiting there, and that the lines have left the
  // readers' caches, and a new page has been translated, by the time they are written.
  const std::byte* const ahead = slot + kSlotsAhead * geometry_.slot_bytes;
  if (ahead < slots_end_) prefetch_to_write(ahead + geometry_.values_offset, prefetched_bytes());
}

Writer::Publish Writer::widest_publish() noexcept {
#if defined(__x86_64__)
  struct Wide {
    [[gnu::target("avx512f")]] static void avx512(Writer& writer, const Sample& sample) noexcept {
      writer.publish_with<64>(sample);
    }
    [[gnu::target("avx2")]] static void avx2(Writer& writer, const Sample& sample) noexcept {
      writer.publish_with<32>(sample);
    }
  };
  if (__builtin_cpu_supports("avx512f")) return Wide::avx512;
  if (__builtin_cpu_supports("avx2")) return Wide::avx2;
#endif
  return [](Writer& writer, const Sample& sample) noexcept { writer.publish_with<kBaselineBytes>(sample); };
}

void Writer::set_origins(std::span<const std::uint64_t> origins) noexcept {
  // The next frame's stamp publishes them.
  store_words(words_at(mapping_.data(), geometry_.origins_offset), origins.data(),
              std::min<std::size_t>(origins.size(), counters_));
}

WriterStatus Writer::status() const noexcept {
  WriterStatus status = running_status(*header_, {});
  if (stopped_.load(kRelaxed)) status.state = WriterState::stopped;
  status.pid = geometry_.pid;
  status.published = next_seq();
  return status;
}

void Writer::set_cpu(int cpu) noexcept { header_->cpu.store(cpu, kRelaxed); }

void Writer::set_pace(Pace pace) noexcept {
  header_->period_ns.store(pace.period_ns, kRelaxed);
  header_->read_cost_ns.store(pace.read_cost_ns, kRelaxed);
  header_->period_limit.store(static_cast<std::uint64_t>(pace.limit), kRelaxed);
}

void Writer::set_clock_ahead(Nanos ahead) noexcept { header_->clock_ahead_ns.store(ahead, kRelaxed); }

void Writer::mark_stopped() noexcept {
  stopped_.store(true, kRelaxed);
  // Whoever sees this sees the last frame too. Pairs with the acquire load in Reader::status().
  header_->stopped.store(1, std::memory_order_release);
}

void Writer::remove() noexcept {
  mark_stopped();
  if (id_of(path_) == id_of(file_)) ::unlink(path_.c_str());
}

bool Writer::intact() const noexcept {
  // The magic shows a file that was emptied and then grown again, as by copying another over it.
  return id_of(path_) == id_of(file_) && size_of(file_) >= static_cast<off_t>(geometry_.file_bytes) &&
         header_->geometry.magic == layout::kMagic && !mapping_.lost();
}

}  // namespace rdmascope::ring

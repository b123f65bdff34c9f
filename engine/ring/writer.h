#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "engine/base/prefetch.h"
#include "engine/model/frame.h"
#include "engine/model/schema.h"
#include "engine/ring/directory.h"
#include "engine/ring/layout.h"
#include "engine/ring/mapping.h"
#include "engine/ring/status.h"

namespace rdmascope::ring {

/// One frame on its way into a ring.
struct Sample {
  Nanos time_ns;
  Nanos monotonic_ns;  ///< The same moment on CLOCK_MONOTONIC: the writer's heartbeat.
  Nanos read_ns;
  std::uint32_t missed;
  Flags any_flags;
  const std::uint64_t* values;
  const Flags* flags;  ///< Read only if `any_flags` is not 0. Readable up to the next multiple of 8.
  const PmaView* pma;  ///< Read only if the schema has a PMA view.
};

/// The writing end of one stream. It never waits, and makes no system call between construction and its end.
class Writer {
 public:
  struct Options {
    std::uint64_t bytes = 0;       ///< For the slots; 0 to size them by the period.
    std::uint64_t first_seq = 0;   ///< To go on from the ring that this one replaces.
    Nanos shortest_period_ns = 0;  ///< To size them by, if the period may get shorter than the schema's.
  };

  /// Makes the file, with every page present, and renames it into place. Throws an Error.
  Writer(const Directory& directory, const Schema& schema, Options options);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  /// Marks the ring stopped. The file stays, so that its last frames can be read.
  ~Writer();

  void publish(const Sample& sample) noexcept { publish_(*this, sample); }
  /// Starts to fetch the beginning of what the next publish() writes.
  void prefetch_slot() const noexcept {
    prefetch(slot_ + geometry_.values_offset, prefetched_bytes());
    prefetch(&header_->head);
  }
  /// For each counter, the part of its total that was counted before its last reset. Set before that frame is
  /// published.
  void set_origins(std::span<const std::uint64_t> origins) noexcept;
  [[nodiscard]] std::uint64_t next_seq() const noexcept { return next_seq_.load(std::memory_order_relaxed); }

  // Any thread may call these, even while the poller is blocked in a read.
  [[nodiscard]] WriterStatus status() const noexcept;
  void set_cpu(int cpu) noexcept;
  void set_pace(Pace pace) noexcept;
  void set_clock_ahead(Nanos ahead) noexcept;
  void mark_stopped() noexcept;
  /// Marks it stopped and removes its file, unless a successor has taken the name.
  void remove() noexcept;
  /// False once someone has deleted or truncated the file. The engine then makes a new one.
  [[nodiscard]] bool intact() const noexcept;

 private:
  [[nodiscard]] layout::Trailer& trailer_of(std::byte* slot) const noexcept;
  /// The CPU follows on by itself through a slot that is longer.
  [[nodiscard]] std::size_t prefetched_bytes() const noexcept {
    return std::min<std::size_t>(geometry_.slot_bytes - geometry_.values_offset, 1024);
  }
  /// publish(), with vectors of so many bytes.
  template <std::size_t kBytes>
  void publish_with(const Sample& sample) noexcept;
  using Publish = void (*)(Writer&, const Sample&) noexcept;
  [[nodiscard]] static Publish widest_publish() noexcept;
  void store_extras(std::byte* slot, const Sample& sample) const noexcept;

  // What publish() needs comes first.
  Publish publish_ = widest_publish();
  std::byte* slot_ = nullptr;  ///< Claimed for the next frame.
  std::byte* first_slot_ = nullptr;
  std::byte* slots_end_ = nullptr;
  layout::Header* header_ = nullptr;
  std::atomic<std::uint64_t> next_seq_;
  std::uint64_t missed_deadlines_ = 0;
  std::uint32_t counters_;
  bool pma_view_;
  layout::Geometry geometry_{};

  std::atomic<bool> stopped_ = false;
  std::string path_;
  Fd file_;
  Mapping mapping_;
};

}  // namespace rdmascope::ring

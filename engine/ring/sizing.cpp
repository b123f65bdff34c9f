#include "engine/ring/sizing.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "engine/base/quantity.h"
#include "engine/ring/files.h"

namespace rdmascope::ring {
namespace {

using layout::kLine;
using layout::round_up;

constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::uint64_t kMaxBytes = std::uint64_t{64} << 30;
constexpr std::uint64_t kFewestByDefault = 64;
/// A ring of the default size leaves room for those that follow: a container's /dev/shm is often only 64 MB.
constexpr std::uint64_t kShareOfFreeSpace = 8;

std::uint64_t free_bytes(const Fd& file) {
  struct statvfs found {};
  const bool limited = ::fstatvfs(file.get(), &found) == 0 && found.f_blocks != 0;
  return limited ? found.f_bavail * found.f_frsize : std::numeric_limits<std::uint64_t>::max();
}

/// An errno. Without this a full file system would be a SIGBUS in the poller.
int reserve(const Fd& file, std::uint64_t bytes) {
  int error = 0;
  do {
    // A failed attempt may have kept some pages.
    error = ::ftruncate(file.get(), 0) == 0 ? ::posix_fallocate(file.get(), 0, static_cast<off_t>(bytes)) : errno;
  } while (error == EINTR);
  return error;
}

}  // namespace

layout::Geometry lay_out(const Schema& schema, std::size_t schema_bytes) {
  const std::size_t value_bytes = schema.counters.size() * sizeof(layout::Word);
  layout::Geometry geometry{.magic = layout::kMagic, .major = layout::kMajor, .minor = layout::kMinor};
  geometry.schema_offset = sizeof(layout::Header);
  geometry.schema_bytes = schema_bytes;
  geometry.origins_offset = round_up(geometry.schema_offset + schema_bytes, kLine);
  geometry.slots_offset = round_up(geometry.origins_offset + value_bytes, 2 * kLine);

  // Flags have lines of their own, which neither end touches while no counter is flagged.
  geometry.flags_offset = 0;
  geometry.values_offset = round_up(schema.counters.size(), kLine);
  geometry.pma_offset = geometry.values_offset + value_bytes;
  geometry.trailer_offset = round_up(geometry.pma_offset + (schema.pma_view ? layout::kPmaBytes : 0), 8);
  geometry.slot_bytes = round_up(geometry.trailer_offset + sizeof(layout::Trailer), kLine);
  return geometry;
}

std::uint64_t default_slot_count(Nanos period, std::uint64_t slot_bytes) {
  const std::uint64_t half_a_second = kSecond / 2 / std::max<Nanos>(period, 1);
  const std::uint64_t most = (period < 10 * kMicrosecond ? 32 : 8) * kMiB / slot_bytes;
  const std::uint64_t fewest = std::clamp<std::uint64_t>(kMiB / slot_bytes, kFewestByDefault, 1024);
  return std::max(std::min(half_a_second, most), fewest);
}

void allocate_slots(const Fd& file, layout::Geometry& geometry, Nanos period, std::uint64_t bytes) {
  if (bytes > kMaxBytes) throw Error("a ring holds at most " + format_size(kMaxBytes));
  const std::uint64_t slot_bytes = geometry.slot_bytes;
  const std::uint64_t free_slots = free_bytes(file) / slot_bytes;
  std::uint64_t slots = std::max(bytes / slot_bytes, layout::kMinSlots);
  if (bytes == 0) {
    slots =
        std::min(default_slot_count(period, slot_bytes), std::max(free_slots / kShareOfFreeSpace, kFewestByDefault));
  }
  for (;; slots = std::max(slots / 2, kFewestByDefault)) {
    const bool last_try = slots <= kFewestByDefault;
    if (slots > free_slots && !last_try) continue;  // Trying would fill the file system under everyone else.
    geometry.slot_count = slots;
    geometry.file_bytes = geometry.slots_offset + slots * slot_bytes;
    const int error = reserve(file, geometry.file_bytes);
    if (error == 0) return;
    const bool full = error == ENOSPC || error == EDQUOT || error == ENOMEM;
    if (full && !last_try) continue;
    const char* const remedy = "; free some space, enlarge it (--shm-size in Docker), or name another with --ring";
    throw Error("its file system cannot hold " + format_size(geometry.file_bytes) + " more: " + errno_text(error) +
                (full ? remedy : ""));
  }
}

}  // namespace rdmascope::ring

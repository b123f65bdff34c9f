#include "engine/ring/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "engine/ring/files.h"
#include "engine/ring/layout.h"

namespace rdmascope::ring {

namespace {

constexpr std::size_t kSmallestPage = 4096;
constexpr std::size_t kHugePage = 2 << 20;
/// The small pages of a larger ring do not fit the TLB, and only the fastest streams have one.
constexpr std::size_t kHugeFrom = 2 * kHugePage;
constexpr int kCollapse = 25;  ///< MADV_COLLAPSE, of Linux 6.1.

/// At an address that huge pages can have.
void* map_aligned(std::size_t bytes, int protection, int flags, int file) {
  const std::size_t length = layout::round_up(bytes, static_cast<std::size_t>(::getpagesize()));
  void* const room = ::mmap(nullptr, length + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return room;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(room) % kHugePage;
  std::byte* const start = static_cast<std::byte*>(room) + before;
  if (before != 0) ::munmap(room, before);
  ::munmap(start + length, kHugePage - before);
  void* const mapped = ::mmap(start, length, protection, flags | MAP_FIXED, file, 0);
  if (mapped == MAP_FAILED) ::munmap(start, length);
  return mapped;
}

}  // namespace

Mapping::Mapping(const Fd& file, std::size_t bytes, Access access) : Mapping() {
  const bool writes = access == Access::write;
  void* const start = map_aligned(bytes, writes ? PROT_READ | PROT_WRITE : PROT_READ,
                                  writes ? MAP_SHARED | MAP_POPULATE : MAP_SHARED, file.get());
  if (start == MAP_FAILED) throw_errno("cannot map a ring of " + std::to_string(bytes) + " bytes");
  data_ = static_cast<std::byte*>(start);
  bytes_ = bytes;
  if (access != Access::read_unguarded) guard_ = BusGuard(start, bytes);
  if (!writes) return;

  // MAP_POPULATE leaves the pages clean, and the first store to a clean page is slow.
  for (std::size_t offset = 0; offset < bytes; offset += kSmallestPage) data_[offset] = std::byte{0};
  if (bytes >= kHugeFrom) ::madvise(start, bytes - bytes % kHugePage, kCollapse);  // A refusal only costs speed.
}

Mapping::~Mapping() {
  guard_ = BusGuard();
  if (data_ != nullptr) ::munmap(data_, bytes_);
}

void Mapping::swap(Mapping& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(bytes_, other.bytes_);
  std::swap(guard_, other.guard_);
}

}  // namespace rdmascope::ring

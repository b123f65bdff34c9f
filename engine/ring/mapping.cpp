#include "engine/ring/mapping.h"

#include <sys/mman.h>

#include <utility>

#include "engine/ring/files.h"

namespace rdmascope::ring {

Mapping::Mapping(const Fd& file, std::size_t bytes, Access access) : Mapping() {
  const bool writes = access == Access::write;
  void* const start = ::mmap(nullptr, bytes, writes ? PROT_READ | PROT_WRITE : PROT_READ,
                             writes ? MAP_SHARED | MAP_POPULATE : MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) throw_errno("cannot map a ring of " + std::to_string(bytes) + " bytes");
  data_ = static_cast<std::byte*>(start);
  bytes_ = bytes;
  if (access != Access::read_unguarded) guard_ = BusGuard(start, bytes);
  if (!writes) return;

  // MAP_POPULATE leaves the pages clean, and the first store to a clean page is slow.
  constexpr std::size_t kSmallestPage = 4096;
  for (std::size_t offset = 0; offset < bytes; offset += kSmallestPage) data_[offset] = std::byte{0};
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

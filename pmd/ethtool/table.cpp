#include "pmd/ethtool/table.h"

#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::pmd::ethtool {
namespace {

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

}  // namespace

FencedBuffer::FencedBuffer(std::size_t bytes)
    : mapped_bytes_((bytes / page_bytes() + 2) * page_bytes()),
      memory_(::mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
  if (memory_ == MAP_FAILED || ::mprotect(memory_, mapped_bytes_ - page_bytes(), PROT_READ | PROT_WRITE) != 0) {
    const int error = errno;
    if (memory_ != MAP_FAILED) ::munmap(memory_, mapped_bytes_);
    throw Error("cannot reserve memory for ethtool's statistics: " + errno_text(error));
  }
  ::madvise(memory_, mapped_bytes_, MADV_NOHUGEPAGE);  // Or the first row could make 2 MiB resident.
}

FencedBuffer::~FencedBuffer() { ::munmap(memory_, mapped_bytes_); }

int Names::fetch(Netdev& netdev) noexcept {
  table()->cmd = ETHTOOL_GSTRINGS;
  table()->string_set = ETH_SS_STATS;
  table()->len = 0;  // However many there are.
  int error = netdev.ethtool(table());
  if (error == EFAULT || size() > kMaxStatistics) error = E2BIG;
  if (error != 0) table()->len = 0;
  return error;
}

void Names::copy(const Names& other) noexcept {
  table()->len = other.size();
  std::memcpy(table()->data, other.table()->data, std::size_t{size()} * ETH_GSTRING_LEN);
}

std::string_view Names::operator[](std::size_t row) const noexcept {
  // A name that fills its row has no terminator.
  const char* text = reinterpret_cast<const char*>(table()->data) + row * ETH_GSTRING_LEN;
  return trim({text, ::strnlen(text, ETH_GSTRING_LEN)});
}

bool Names::operator==(const Names& other) const noexcept {
  return size() == other.size() &&
         std::memcmp(table()->data, other.table()->data, std::size_t{size()} * ETH_GSTRING_LEN) == 0;
}

int Values::fetch(Netdev& netdev, std::uint32_t rows) noexcept {
  auto* table = buffer_.as<ethtool_stats>();
  table->cmd = ETHTOOL_GSTATS;
  table->n_stats = rows;
  if (const int error = netdev.ethtool(table)) return error == EFAULT ? E2BIG : error;
  return table->n_stats == rows ? 0 : EAGAIN;
}

}  // namespace rdmascope::pmd::ethtool

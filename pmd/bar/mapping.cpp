#include "pmd/bar/mapping.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

namespace rdmascope::pmd::bar {
namespace {

std::string cause_of(int error) {
  switch (error) {
    case EACCES:
      return "permission denied; run as root";
    case EPERM:
      return "kernel lockdown forbids it, even to root; boot without lockdown, which Secure Boot often switches on";
    case EINVAL:
      return "the kernel keeps a BAR that a driver has claimed from user space; boot with iomem=relaxed";
    case ENOENT:
      return "there is no such file; in a container, mount the host's /sys";
    case ENODEV:
      return "the device has been removed";
    default:
      return errno_text(error);
  }
}

}  // namespace

MappingRefused::MappingRefused(const std::string& path, int error)
    : Error(fmt::format("cannot map {}: {}", path, cause_of(error))) {}

Mapping::Mapping(const std::string& path, std::size_t length)
    : file_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat file {};
  if (!file_ || ::fstat(file_.get(), &file) != 0) throw MappingRefused(path, errno);
  if (!S_ISREG(file.st_mode) || file.st_size == 0) throw Error(fmt::format("cannot map {}: it holds no BAR", path));
  inode_ = file.st_ino;
  file_size_ = file.st_size;

  // No further than needed: an uncached mapping of irdma's push pages could cost them their write combining.
  length = std::min(length, static_cast<std::size_t>(file.st_size));
  void* const start = ::mmap(nullptr, length, PROT_READ, MAP_SHARED, file_.get(), 0);
  if (start == MAP_FAILED) throw MappingRefused(path, errno);
  memory_ = {static_cast<std::byte*>(start), Unmap{length}};
  guard_ = BusGuard(start, length);
}

Mapping::Mapping(std::size_t length) {
  void* const start = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw Error("cannot allocate simulated registers: " + errno_text(errno));
  memory_ = {static_cast<std::byte*>(start), Unmap{length}};
  // A few scattered pages are used; huge ones would make megabytes of them resident.
  ::madvise(start, length, MADV_NOHUGEPAGE);
}

void Mapping::Unmap::operator()(std::byte* start) const noexcept { ::munmap(start, size); }

void Mapping::require(std::size_t end) const {
  if (end > size()) throw Error(fmt::format("the BAR is too short: it has {} bytes, and {} are needed", size(), end));
}

std::uint32_t Mapping::read32(std::uint32_t offset) const {
  require(offset + sizeof(std::uint32_t));
  return load<std::uint32_t>(base() + offset);
}

bool Mapping::is_of(const std::string& path) const {
  struct stat file {};
  return ::stat(path.c_str(), &file) == 0 && file.st_ino == inode_ && file.st_size == file_size_;
}

bool Mapping::claim() const { return ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

}  // namespace rdmascope::pmd::bar

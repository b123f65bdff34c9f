#pragma once

#include <endian.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "engine/base/bus_guard.h"
#include "engine/base/error.h"
#include "engine/base/fd.h"

namespace rdmascope::pmd::bar {

/// One scalar load of exactly this size. Anything wider would touch the neighbours, and may clear them.
template <class Word>
[[nodiscard]] inline Word load(const std::byte* address) noexcept {
  const Word word = *reinterpret_cast<const volatile Word*>(address);
  if constexpr (sizeof(Word) == sizeof(std::uint64_t)) return le64toh(word);
  return le32toh(word);
}

/// The kernel would not map a BAR. The text names the cause and the remedy.
class MappingRefused : public Error {
 public:
  MappingRefused(const std::string& path, int error);
};

/// The start of a BAR, mapped read-only and guarded against SIGBUS.
class Mapping {
 public:
  /// Maps `length` bytes of a resource file, or all of it if it is shorter.
  Mapping(const std::string& path, std::size_t length);
  /// Zeroed memory that stands for a BAR. It alone may be written.
  explicit Mapping(std::size_t length);

  [[nodiscard]] std::byte* base() const noexcept { return memory_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return memory_.get_deleter().size; }
  /// Whether a load has faulted. All loads give 0 from then on.
  [[nodiscard]] bool revoked() const noexcept { return guard_.tripped(); }

  /// Throws an Error if the BAR ends before the register does.
  [[nodiscard]] std::uint32_t read32(std::uint32_t offset) const;
  void require(std::size_t end) const;

  /// Whether `path` still is the file that was mapped, at the same size.
  [[nodiscard]] bool is_of(const std::string& path) const;
  /// Takes an advisory lock until the mapping ends. False if another process holds it.
  [[nodiscard]] bool claim() const;

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* start) const noexcept;
  };

  Fd file_;
  std::uint64_t inode_ = 0;
  std::int64_t file_size_ = 0;
  std::unique_ptr<std::byte, Unmap> memory_;
  BusGuard guard_;
};

}  // namespace rdmascope::pmd::bar

#pragma once

#include <cstddef>

#include "engine/base/bus_guard.h"
#include "engine/base/fd.h"

namespace rdmascope::ring {

/// A shared mapping of the start of a file.
class Mapping {
 public:
  enum class Access : char {
    write,           ///< With every page present, so that the writer takes no page fault.
    read,            ///< Like `write`, it survives the file's truncation.
    read_unguarded,  ///< Installs no signal handler: a truncation raises SIGBUS.
  };

  Mapping() = default;
  /// Throws an Error.
  Mapping(const Fd& file, std::size_t bytes, Access access);
  Mapping(Mapping&& other) noexcept { swap(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  /// The file was truncated under it, and it now holds private zeros.
  [[nodiscard]] bool lost() const noexcept { return guard_.tripped(); }

 private:
  void swap(Mapping& other) noexcept;

  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
  BusGuard guard_;
};

}  // namespace rdmascope::ring

#pragma once

#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/fd.h"

namespace rdmascope::capture {

/// What to do about a file that is in the way.
enum class Existing : bool { refuse, replace };

/// A file was refused because it exists.
class InTheWay : public Error {
 public:
  using Error::Error;
};

/// Throws the Error that File would if something is in the way: for looking at several paths before creating any.
void check_vacant(const std::string& path, Existing existing);

/// A file that is only ever appended to. Each call throws an Error that names it and the cause.
class File {
 public:
  /// "-" is standard output. A device or a pipe is never in the way. A file that another File has open always is.
  File(const std::string& path, Existing existing);

  void write(std::string_view bytes) const;
  /// Returns once what was written is on the disk. It may run beside write().
  void sync() const;

  [[nodiscard]] int fd() const noexcept { return fd_.get(); }

 private:
  std::string name_;
  Fd fd_;
};

}  // namespace rdmascope::capture

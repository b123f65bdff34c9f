#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/fd.h"

/// What both ends know about the files of a ring directory.
namespace rdmascope::ring {

/// An Error that a system call caused.
class SystemError : public Error {
 public:
  SystemError(const std::string& message, int code) : Error(message), code_(code) {}
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// Throws a SystemError of `what`, errno in words and, where there is a general one, the remedy.
[[noreturn]] void throw_errno(const std::string& what);

/// The path of a directory from the root, with no slash at its end. Throws an Error.
[[nodiscard]] std::string absolute(std::string path);

/// "mlx5_0/1/sysfs" is in "mlx5_0+1+sysfs.ring". Any name gives a short, harmless file name of its own.
[[nodiscard]] std::string file_name_of(std::string_view stream);

/// Every name in a directory but "." and "..", sorted. Throws a SystemError.
[[nodiscard]] std::vector<std::string> list_directory(const std::string& path);
/// Those that rings have.
[[nodiscard]] std::vector<std::string> list_rings(const std::string& directory);

/// Follows no link and never blocks, be it on a FIFO. Sets errno if it fails.
[[nodiscard]] Fd open_to_read(const std::string& path);

struct FileId {
  dev_t device = 0;
  ino_t inode = 0;
  bool operator==(const FileId&) const = default;
};
[[nodiscard]] std::optional<FileId> id_of(const std::string& path) noexcept;
[[nodiscard]] std::optional<FileId> id_of(const Fd& file) noexcept;
/// -1 if it cannot be told.
[[nodiscard]] off_t size_of(const Fd& file) noexcept;

/// Takes the lock by which readers know that `file` has a writer. The kernel drops it when the process ends, however
/// that happens, and it means the same in every container. Take it before anyone else can open the file.
void lock_as_writer(const Fd& file);
[[nodiscard]] bool has_writer(const Fd& file) noexcept;

[[nodiscard]] bool engine_running_in(const std::string& directory);

}  // namespace rdmascope::ring

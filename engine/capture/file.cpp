#include "engine/capture/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "engine/base/error.h"

namespace rdmascope::capture {
namespace {

int create(const std::string& path, Existing existing) {
  if (path == "-") return ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (is_stream(path)) return ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY);
  return ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | (existing == Existing::replace ? O_TRUNC : O_EXCL),
                0666);
}

[[noreturn]] void refuse(const std::string& path) {
  throw Error(path + " already exists; choose another name, or give --force to overwrite it");
}

}  // namespace

bool is_stream(const std::string& path) {
  struct stat found {};
  return path == "-" || (::stat(path.c_str(), &found) == 0 && (S_ISCHR(found.st_mode) || S_ISFIFO(found.st_mode)));
}

void check_vacant(const std::string& path, Existing existing) {
  struct stat found {};
  if (existing == Existing::refuse && !is_stream(path) && ::lstat(path.c_str(), &found) == 0) refuse(path);
}

File::File(const std::string& path, Existing existing)
    : name_(path == "-" ? "standard output" : path), fd_(create(path, existing)) {
  if (fd_) return;
  if (errno == EEXIST) refuse(path);
  throw Error("cannot create " + name_ + ": " + errno_text(errno));
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw Error("cannot write " + name_ + ": " + errno_text(errno));
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void File::sync() const {
  // Pipes and terminals answer EINVAL.
  if (::fdatasync(fd_.get()) != 0 && errno != EINVAL) throw Error("cannot write " + name_ + ": " + errno_text(errno));
}

}  // namespace rdmascope::capture

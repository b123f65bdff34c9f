#include "engine/capture/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "engine/capture/paths.h"

namespace rdmascope::capture {
namespace {

int create(const std::string& path, Existing existing) {
  if (path == "-") return ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  if (is_stream(path)) return ::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY);
  return ::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_CREAT | (existing == Existing::refuse ? O_EXCL : 0),
                0666);
}

[[noreturn]] void refuse(const std::string& path) {
  throw InTheWay(path + " already exists; choose another name, or give --force to overwrite it");
}

}  // namespace

void check_vacant(const std::string& path, Existing existing) {
  struct stat found {};
  if (existing == Existing::refuse && !is_stream(path) && ::lstat(path.c_str(), &found) == 0) refuse(path);
}

File::File(const std::string& path, Existing existing)
    : name_(path == "-" ? "standard output" : path), fd_(create(path, existing)) {
  if (!fd_ && errno == EEXIST) refuse(path);
  if (!fd_) throw Error("cannot create " + name_ + ": " + errno_text(errno));
  if (is_stream(path)) return;
  // A file system without locks gives another error, and is written to all the same.
  if (::flock(fd_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(path + " is being written by another process; choose another name, or stop that first");
  }
  if (existing == Existing::replace && ::ftruncate(fd_.get(), 0) != 0) {
    throw Error("cannot overwrite " + path + ": " + errno_text(errno));
  }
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

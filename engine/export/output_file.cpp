#include "engine/export/output_file.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <utility>

#include "engine/base/error.h"
#include "engine/capture/file.h"
#include "engine/capture/paths.h"

namespace rdmascope::export_ {
namespace {

/// What `path` leads to, so that a link is written through and not replaced.
std::string resolved(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(::realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : path_(capture::is_stream(path) ? path : resolved(path)) {
  struct stat old {};
  const bool replaces = ::stat(path_.c_str(), &old) == 0;
  if (!capture::is_stream(path)) {
    if (replaces && !S_ISREG(old.st_mode)) throw Error("cannot write " + path + ": it is not a file");
    draft_ = path_ + ".part" + std::to_string(::getpid());
  }
  const capture::File file(draft_.empty() ? path_ : draft_, capture::Existing::refuse);
  if (replaces && !draft_.empty()) ::fchmod(file.fd(), old.st_mode & ACCESSPERMS);

  const auto write = [](void* cookie, const char* bytes, std::size_t size) -> ssize_t {
    auto& self = *static_cast<OutputFile*>(cookie);
    if (self.error_ == 0 && gzfwrite(bytes, 1, size, self.zipped_) != size) self.error_ = errno != 0 ? errno : EIO;
    return static_cast<ssize_t>(size);
  };
  zipped_ = gzdopen(::dup(file.fd()), path.ends_with(".gz") ? "wb3" : "wbT");
  if (zipped_ != nullptr) stream_ = ::fopencookie(this, "w", {.write = write});
  if (stream_ != nullptr) return;
  const int error = errno;
  close();
  ::unlink(draft_.c_str());
  throw Error("cannot write " + path + ": " + errno_text(error));
}

OutputFile::~OutputFile() {
  close();
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void OutputFile::close() noexcept {
  if (stream_ != nullptr) std::fclose(std::exchange(stream_, nullptr));
  if (zipped_ != nullptr && gzclose(std::exchange(zipped_, nullptr)) != Z_OK && error_ == 0) error_ = errno;
}

bool OutputFile::wanted() const {
  if (error_ == 0 || error_ == EPIPE) return error_ == 0;
  throw Error("cannot write " + (path_ == "-" ? "standard output" : path_) + ": " + errno_text(error_));
}

void OutputFile::commit() {
  close();
  if (!wanted() || draft_.empty()) return;
  if (::rename(draft_.c_str(), path_.c_str()) != 0) throw Error("cannot write " + path_ + ": " + errno_text(errno));
  draft_.clear();
}

}  // namespace rdmascope::export_

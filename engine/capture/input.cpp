#include "engine/capture/input.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "engine/base/error.h"

namespace rdmascope::capture {
namespace {

constexpr std::size_t kReadBytes = std::size_t{256} << 10;
// CSV of a thousand idle counters shrinks by about 100, and nothing shrinks by more than 1032.
constexpr std::uint64_t kMostGzipRatio = 250;
constexpr std::uint64_t kAlwaysUnzipped = std::uint64_t{32} << 20;

}  // namespace

Input::Input(const std::string& path, std::atomic<std::uint64_t>* bytes_read)
    : name_(path == "-" ? "standard input" : path), file_(nullptr, gzclose), bytes_read_(bytes_read) {
  const int fd = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) throw Error("cannot open " + name_ + ": " + errno_text(errno));
  file_.reset(gzdopen(fd, "rb"));
  if (!file_) {
    ::close(fd);
    throw Error("cannot open " + name_ + ": " + errno_text(ENOMEM));
  }
}

void Input::fill(std::size_t least) {
  if (ended_) return;
  std::memmove(window_.data(), window_.data() + begin_, end_ - begin_);
  end_ -= begin_;
  begin_ = 0;
  while (end_ < least && !ended_) {
    // The window grows only as bytes arrive, whatever length a header claims.
    window_.resize(std::max(window_.size(), end_ + kReadBytes));
    const int got = gzread(file_.get(), window_.data() + end_, kReadBytes);
    const int error = errno;
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (got < 0) {
      throw Error("cannot read " + name_ + ": " + (status == Z_ERRNO ? errno_text(error) : "its gzip data is damaged"));
    }
    end_ += static_cast<std::size_t>(got);
    ended_ = got == 0;
    cut_short_ = cut_short_ || status == Z_BUF_ERROR;

    const std::uint64_t unzipped = offset_ + end_;
    const z_off_t position = gzoffset(file_.get());  // A pipe has none.
    const std::uint64_t stored = position < 0 ? unzipped : static_cast<std::uint64_t>(position);
    if (bytes_read_ != nullptr) *bytes_read_ += stored - stored_bytes_;
    stored_bytes_ = stored;
    if (unzipped > kAlwaysUnzipped + kMostGzipRatio * stored_bytes_) {
      throw Error("cannot read " + name_ + ": it unzips to more than " + std::to_string(kMostGzipRatio) +
                  " times its size; if it should, unzip it first");
    }
  }
}

}  // namespace rdmascope::capture

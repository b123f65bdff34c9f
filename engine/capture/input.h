#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace rdmascope::capture {

/// A file or a pipe, plain or gzipped, read forwards through a window.
class Input {
 public:
  /// "-" is standard input. `bytes_read` grows with stored_bytes(). Throws an Error.
  explicit Input(const std::string& path, std::atomic<std::uint64_t>* bytes_read = nullptr);

  /// The unread bytes in the window: at least `least`, unless the file ends first. Valid until the next peek().
  /// Throws an Error, also for a gzip bomb.
  [[nodiscard]] std::string_view peek(std::size_t least) {
    if (end_ - begin_ < least) fill(least);
    return {window_.data() + begin_, end_ - begin_};
  }
  void skip(std::size_t bytes) noexcept {
    begin_ += bytes;
    offset_ += bytes;
  }

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Of the next unread byte, once unzipped.
  [[nodiscard]] std::uint64_t offset() const noexcept { return offset_; }
  /// How much of the file as it is stored has been taken in, which may be a little ahead of offset().
  [[nodiscard]] std::uint64_t stored_bytes() const noexcept { return stored_bytes_; }
  /// Whether it ended in the middle of a gzip stream.
  [[nodiscard]] bool cut_short() const noexcept { return cut_short_; }

 private:
  void fill(std::size_t least);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::atomic<std::uint64_t>* bytes_read_;
  std::string window_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  std::uint64_t stored_bytes_ = 0;
  bool ended_ = false;
  bool cut_short_ = false;
};

}  // namespace rdmascope::capture

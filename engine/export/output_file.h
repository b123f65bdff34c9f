#pragma once

#include <cstdio>
#include <string>

struct gzFile_s;

namespace rdmascope::export_ {

/// A text file that appears whole or not at all, gzipped if its name ends in ".gz". "-" is standard output.
class OutputFile {
 public:
  /// Throws an Error, as do the other calls.
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] std::FILE* get() const noexcept { return stream_; }
  /// False once the reader of a pipe has left, which is no error.
  [[nodiscard]] bool wanted() const;
  /// Puts it in place of any file of that name.
  void commit();

 private:
  void close() noexcept;

  std::string path_;
  std::string draft_;  ///< Empty for a pipe or a device.
  gzFile_s* zipped_ = nullptr;
  std::FILE* stream_ = nullptr;
  int error_ = 0;
};

}  // namespace rdmascope::export_

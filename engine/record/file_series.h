#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "engine/capture/file.h"
#include "engine/record/spool.h"

namespace rdmascope::record {

/// The files of one recording: `path` itself, or run.000001.cap, run.000002.cap and so on for "run.cap".
class FileSeries {
 public:
  struct Options {
    std::string path;
    capture::Existing existing = capture::Existing::refuse;
    bool numbered = false;       ///< Numbers go on from the highest that exists.
    std::uint64_t max_disk = 0;  ///< It deletes its oldest files to stay under this, unless 0.
  };

  /// Creates the first file. Every call may throw an Error.
  explicit FileSeries(Options options);

  void write(std::string_view bytes);
  /// Goes on in the next numbered file, even if the first had no number.
  void start_next();
  /// Whether the current file has been deleted or truncated since the last call.
  [[nodiscard]] bool spoilt();
  /// Has what was written put on the disk, unless that is still under way from the last time. It does not wait.
  void sync_soon();
  void sync();

  [[nodiscard]] const std::string& current_path() const noexcept { return files_.back().path; }

 private:
  struct Written {
    std::string path;
    ino_t inode = 0;
    std::uint64_t bytes = 0;
  };
  void create(const std::string& path, capture::Existing existing);
  void create_numbered();
  void delete_oldest();

  Options options_;
  std::string before_number_;
  std::string after_number_;
  std::uint64_t number_ = 0;
  std::deque<Written> files_;
  std::uint64_t bytes_ = 0;
  bool unsynced_ = false;
  struct stat last_seen_ {};  ///< Of the current file.
  std::shared_ptr<const capture::File> file_;
  Spool syncs_;  ///< Apart from the writes, which would otherwise wait in memory, where kill -9 loses them.
};

}  // namespace rdmascope::record

#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/capture/file.h"
#include "engine/record/file_names.h"
#include "engine/record/spool.h"

namespace rdmascope::record {

/// The files of one recording: run.rsc itself, or run.000001.rsc, run.000002.rsc and so on. Every call may throw an
/// Error.
class FileSeries {
 public:
  struct Options {
    FileNames names;
    capture::Existing existing = capture::Existing::refuse;
    bool numbered = false;       ///< Numbers go on from the highest that exists.
    std::uint64_t max_disk = 0;  ///< It deletes its oldest files to stay under this, unless 0.
    /// An earlier run's file counts as its own if it has one of its numbered names and begins with these bytes.
    std::string first_bytes;
  };
  using Synced = std::function<void(const std::vector<std::string>& paths)>;

  /// Creates no file yet.
  explicit FileSeries(Options options);

  /// Goes on in a new file, named for that time. It has a number if need be, even if the first had none.
  void start_next(Nanos unix_ns);
  void write(std::string_view bytes);
  /// Nothing more is written until start_next().
  void close_file();
  /// Whether the current file has been deleted or truncated since the last call.
  [[nodiscard]] bool spoilt();

  /// Has what was written put on the disk, unless that is still under way from the last time. It does not wait.
  void sync_soon();
  void sync();
  /// Begins a list of the files that are written to, unless one has been begun.
  void list_paths();
  /// Ends that list, and passes it to `done` on another thread once those files are on the disk.
  void sync_then(Synced done);

  [[nodiscard]] const std::string& current_path() const noexcept { return files_.back().path; }

 private:
  struct Written {
    std::string path;
    ino_t inode = 0;
    std::uint64_t bytes = 0;
  };
  void find_earlier_files();
  void adopt(const std::string& path);
  void create(const std::string& path, capture::Existing existing);
  [[nodiscard]] bool create_if_vacant(const std::string& path);
  void delete_oldest();

  Options options_;
  std::uint64_t number_ = 0;
  std::deque<Written> files_;  ///< The oldest first.
  std::uint64_t bytes_ = 0;
  std::vector<std::string> listed_;
  bool unsynced_ = false;
  struct stat last_seen_ {};  ///< Of the current file.
  std::shared_ptr<const capture::File> file_;
  Spool syncs_;  ///< Apart from the writes, which would otherwise wait in memory, where kill -9 loses them.
};

}  // namespace rdmascope::record

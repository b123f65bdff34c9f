#include "engine/record/file_series.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/capture/paths.h"

namespace rdmascope::record {
namespace {

constexpr std::size_t kMostWaitingSyncs = 16;

/// Syncing a file does not put its name on the disk. Not every file system can, nor may every writer read a directory.
void sync_name(const std::string& path) {
  const Fd directory(::open(capture::directory_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory) ::fsync(directory.get());
}

}  // namespace

FileSeries::FileSeries(Options options) : options_(std::move(options)), syncs_(kMostWaitingSyncs) {
  if (options_.numbered) find_earlier_files();
}

void FileSeries::find_earlier_files() {
  const std::string& parent = options_.names.directory();
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir((parent + '.').c_str()), ::closedir);
  std::multimap<std::uint64_t, std::string> paths;
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    if (const auto number = options_.names.number_in(entry->d_name)) paths.emplace(*number, parent + entry->d_name);
  }
  for (const auto& [number, path] : paths) {
    number_ = number;
    if (options_.max_disk != 0) adopt(path);
  }
}

/// A name is no proof: the file may be a person's, another host's, or one that another recorder is writing.
void FileSeries::adopt(const std::string& path) {
  struct stat found {};
  if (::lstat(path.c_str(), &found) != 0 || !S_ISREG(found.st_mode) || found.st_uid != ::geteuid()) return;
  const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::string first(options_.first_bytes.size(), '\0');
  if (::read(file.get(), first.data(), first.size()) <= 0 || first != options_.first_bytes) return;
  if (::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
  files_.push_back({path, found.st_ino, static_cast<std::uint64_t>(found.st_size)});
  bytes_ += files_.back().bytes;
}

void FileSeries::create(const std::string& path, capture::Existing existing) {
  file_ = std::make_shared<capture::File>(path, existing);
  ::fstat(file_->fd(), &last_seen_);
  if (options_.max_disk == 0) files_.clear();
  files_.push_back({.path = path, .inode = last_seen_.st_ino});
  if (!listed_.empty()) listed_.push_back(path);
  if (!capture::is_stream(path)) syncs_.post(1, [path] { sync_name(path); });
}

bool FileSeries::create_if_vacant(const std::string& path) try {
  if (capture::is_stream(path)) return false;
  create(path, capture::Existing::refuse);
  return true;
} catch (const capture::InTheWay&) {
  return false;
}

void FileSeries::start_next(Nanos unix_ns) {
  close_file();
  const FileNames& names = options_.names;
  if (!options_.numbered) {
    if (!names.has_time() && files_.empty()) return create(names.plain(unix_ns), options_.existing);
    if (names.has_time() && create_if_vacant(names.plain(unix_ns))) return;
    if (number_ == 0) find_earlier_files();
  }
  // Another recorder may have taken the number.
  while (!create_if_vacant(names.numbered(unix_ns, ++number_))) {
  }
}

void FileSeries::close_file() {
  if (file_) syncs_.post(1, [file = std::exchange(file_, nullptr)] { file->sync(); });
}

void FileSeries::write(std::string_view bytes) {
  while (options_.max_disk != 0 && bytes_ + bytes.size() > options_.max_disk && files_.size() > 1) delete_oldest();
  file_->write(bytes);
  files_.back().bytes += bytes.size();
  bytes_ += bytes.size();
  unsynced_ = true;
}

void FileSeries::delete_oldest() {
  const Written oldest = std::move(files_.front());
  files_.pop_front();
  bytes_ -= oldest.bytes;
  // Someone may have moved it away to keep it, and put something else in its place.
  struct stat found {};
  if (::lstat(oldest.path.c_str(), &found) != 0 || found.st_ino != oldest.inode ||
      std::cmp_not_equal(found.st_size, oldest.bytes)) {
    return;
  }
  if (::unlink(oldest.path.c_str()) != 0 && errno != ENOENT) {
    throw Error("cannot delete " + oldest.path + " to stay under --max-disk: " + errno_text(errno));
  }
  if (std::erase(listed_, oldest.path) != 0) {
    log::warn("deleted " + oldest.path + ", the start of the event that is being written; raise --max-disk");
  }
}

bool FileSeries::spoilt() {
  struct stat now {};
  if (!file_ || capture::is_stream(current_path()) || ::fstat(file_->fd(), &now) != 0) return false;
  const struct stat before = std::exchange(last_seen_, now);
  return (now.st_nlink == 0 && before.st_nlink != 0) || now.st_size < before.st_size;
}

void FileSeries::sync_soon() {
  if (syncs_.backlog() == 0 && file_ && std::exchange(unsynced_, false))
    syncs_.post(1, [file = file_] { file->sync(); });
}

void FileSeries::sync() {
  syncs_.drain();
  if (file_) file_->sync();
}

void FileSeries::list_paths() {
  if (listed_.empty()) listed_.push_back(current_path());
}

void FileSeries::sync_then(Synced done) {
  syncs_.post(1, [file = file_, paths = std::exchange(listed_, {}), done = std::move(done)] {
    if (file) file->sync();
    done(paths);
  });
}

}  // namespace rdmascope::record

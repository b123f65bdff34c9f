#include "engine/record/file_series.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/capture/paths.h"

namespace rdmascope::record {
namespace {

constexpr std::size_t kNumberDigits = 6;
constexpr std::uint64_t kHighestNumber = std::uint64_t{1} << 60;
constexpr std::size_t kMostWaitingSyncs = 16;

/// The highest N among the files named `before` N `after`, or 0.
std::uint64_t highest_number(const std::string& before, const std::string& after) {
  const std::string_view prefix = std::string_view(before).substr(before.rfind('/') + 1);
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(capture::directory_of(before).c_str()), ::closedir);
  std::uint64_t highest = 0;
  while (const dirent* entry = directory ? ::readdir(directory.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name.size() < prefix.size() + kNumberDigits + after.size() || !name.starts_with(prefix) ||
        !name.ends_with(after)) {
      continue;
    }
    const auto number = parse_unsigned(name.substr(prefix.size(), name.size() - prefix.size() - after.size()));
    if (number && *number < kHighestNumber) highest = std::max(highest, *number);
  }
  return highest;
}

/// Syncing a file does not put its name on the disk. Not every file system can, nor may every writer read a directory.
void sync_name(const std::string& path) {
  const Fd directory(::open(capture::directory_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory) ::fsync(directory.get());
}

}  // namespace

FileSeries::FileSeries(Options options)
    : options_(std::move(options)),
      before_number_(options_.path.substr(0, capture::extension_at(options_.path)) + "."),
      after_number_(options_.path.substr(capture::extension_at(options_.path))),
      syncs_(kMostWaitingSyncs) {
  options_.numbered ? create_numbered() : create(options_.path, options_.existing);
}

void FileSeries::create(const std::string& path, capture::Existing existing) {
  file_ = std::make_shared<capture::File>(path, existing);
  ::fstat(file_->fd(), &last_seen_);
  if (options_.max_disk == 0) files_.clear();
  files_.push_back({.path = path, .inode = last_seen_.st_ino});
  if (!capture::is_stream(path)) syncs_.post(1, [path] { sync_name(path); });
}

void FileSeries::create_numbered() {
  if (number_ == 0) number_ = highest_number(before_number_, after_number_);
  for (;;) {
    const std::string digits = std::to_string(++number_);
    const std::string path = before_number_ + std::string(kNumberDigits - std::min(digits.size(), kNumberDigits), '0') +
                             digits + after_number_;
    try {
      if (!capture::is_stream(path)) return create(path, capture::Existing::refuse);
    } catch (const capture::InTheWay&) {  // NOLINT(bugprone-empty-catch): another recorder has taken the number.
    }
  }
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
}

void FileSeries::start_next() {
  syncs_.post(1, [file = file_] { file->sync(); });
  create_numbered();
}

bool FileSeries::spoilt() {
  struct stat now {};
  if (capture::is_stream(options_.path) || ::fstat(file_->fd(), &now) != 0) return false;
  const struct stat before = std::exchange(last_seen_, now);
  return (now.st_nlink == 0 && before.st_nlink != 0) || now.st_size < before.st_size;
}

void FileSeries::sync_soon() {
  if (syncs_.backlog() == 0 && std::exchange(unsynced_, false)) syncs_.post(1, [file = file_] { file->sync(); });
}

void FileSeries::sync() {
  syncs_.drain();
  file_->sync();
}

}  // namespace rdmascope::record

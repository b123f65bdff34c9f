#include "engine/record/file_series.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::record {
namespace {

constexpr std::size_t kNumberDigits = 6;
constexpr std::uint64_t kHighestNumber = std::uint64_t{1} << 60;
constexpr std::size_t kMostWaitingSyncs = 16;

/// The highest N among the files named `before` N `after`, or 0.
std::uint64_t highest_number(const std::string& before, const std::string& after) {
  const std::size_t name_start = before.rfind('/') + 1;
  const std::string_view prefix = std::string_view(before).substr(name_start);
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir((before.substr(0, name_start) + ".").c_str()),
                                                      ::closedir);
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

}  // namespace

FileSeries::FileSeries(Options options) : options_(std::move(options)), syncs_(kMostWaitingSyncs) {
  if (options_.numbered) {
    const std::string& path = options_.path;
    const std::size_t dot = path.rfind('.');
    const std::size_t stem_end = dot != std::string::npos && dot > path.rfind('/') + 1 ? dot : path.size();
    before_number_ = path.substr(0, stem_end) + ".";
    after_number_ = path.substr(stem_end);
    number_ = highest_number(before_number_, after_number_);
  }
  create();
}

void FileSeries::create() {
  std::string path = options_.path;
  struct stat found {};
  for (bool taken = options_.numbered; taken; taken = ::lstat(path.c_str(), &found) == 0) {
    const std::string digits = std::to_string(++number_);
    path = before_number_ + std::string(kNumberDigits - std::min(digits.size(), kNumberDigits), '0') + digits +
           after_number_;
  }
  file_ = std::make_shared<capture::File>(path, options_.numbered ? capture::Existing::refuse : options_.existing);
  ::fstat(file_->fd(), &found);
  if (options_.max_disk == 0) files_.clear();
  files_.push_back({.path = path, .inode = found.st_ino});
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
  create();
}

void FileSeries::sync_soon() {
  if (syncs_.backlog() == 0 && std::exchange(unsynced_, false)) syncs_.post(1, [file = file_] { file->sync(); });
}

void FileSeries::sync() {
  syncs_.drain();
  file_->sync();
}

}  // namespace rdmascope::record

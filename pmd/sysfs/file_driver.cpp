#include "pmd/sysfs/file_driver.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "pmd/sysfs/files.h"
#include "pmd/sysfs/parse.h"

namespace rdmascope::pmd::sysfs {
namespace {

constexpr Nanos kLongestBackOff = 30 * kSecond;
constexpr Nanos kReplacementCheckPeriod = 200 * kMillisecond;
constexpr int kWidthChanged = EOVERFLOW;

[[gnu::always_inline]] inline int read_counter(int fd, std::uint64_t& value) noexcept {
  std::array<char, kCounterTextBytes> text;
  const ssize_t size = ::pread(fd, text.data(), text.size(), 0);
  if (size < 0) [[unlikely]]
    return errno;
  return parse_counter({text.data(), static_cast<std::size_t>(size)}, value);
}

}  // namespace

FileDriver::FileDriver(std::string directory, std::vector<CounterFile> files, std::shared_ptr<PmaWidths> widths)
    : path_(std::move(directory)),
      plain_files_(!served_by_kernel(path_)),
      shortcuts_(files.size()),
      widths_(std::move(widths)) {
  directory_ = Fd(::open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (const int error = errno; !directory_) throw Error("cannot open " + path_ + ": " + errno_text(error));
  files_.reserve(files.size());
  for (std::size_t i = 0; i < files.size(); ++i) {
    const File& file = files_.emplace_back(File{std::move(files[i])});
    if (file.pma_field) shortcuts_[i].telling = PmaWidths::narrow_max(*file.pma_field);
    keep_open(i);
  }
  next_check_ = monotonic_now() + kReplacementCheckPeriod;
}

ReadResult FileDriver::read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept {
  if (plain_files_) follow_replaced_files();
  bool complete = true;
  for (std::size_t i = 0; i < raw.size(); ++i) {
    const Shortcut& shortcut = shortcuts_[i];
    int error = 0;
    if (shortcut.fd >= 0) [[likely]] {
      error = read_counter(shortcut.fd, raw[i]);
      if (error != 0) [[unlikely]]
        back_off(i, error);
    } else {
      error = read_with_care(i, raw[i]);
    }
    if (error == 0 && raw[i] >= shortcut.telling && !width_holds(i, raw[i])) [[unlikely]]
      error = kWidthChanged;
    if (error != 0) [[unlikely]] {
      errors[i] = static_cast<std::uint8_t>(std::min(error, UINT8_MAX));
      complete = false;
    }
  }
  return complete ? ReadResult{} : judge(errors);
}

// O_NONBLOCK means nothing to sysfs, but a FIFO in a copied tree would otherwise block for ever.
Fd FileDriver::open(const File& file) const noexcept {
  return Fd(::openat(directory_.get(), file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

void FileDriver::keep_open(std::size_t index) noexcept {
  File& file = files_[index];
  file.fd = {};  // Returns its share of the budget first.
  file.fd = KeptFd(open(file));
  struct stat status {};
  if (plain_files_ && file.fd && ::fstat(file.fd.get(), &status) == 0) file.inode = status.st_ino;
  shortcuts_[index].fd = file.fd.get();
}

/// For a file that failed last time, or that has no descriptor of its own.
int FileDriver::read_with_care(std::size_t index, std::uint64_t& value) noexcept {
  File& file = files_[index];
  if (file.error != 0 && monotonic_now() < file.retry_at) return file.error;
  const Fd fd = open(file);
  if (const int error = fd ? read_counter(fd.get(), value) : errno; error != 0) {
    back_off(index, error);
    return error;
  }
  if (std::exchange(file.error, 0) != 0) keep_open(index);
  return 0;
}

/// A failing read may cost a firmware timeout or a line in the kernel's log. The next try waits for as long as the
/// file has been failing, so a single failure costs a single frame.
void FileDriver::back_off(std::size_t index, int error) noexcept {
  File& file = files_[index];
  const Nanos now = monotonic_now();
  if (file.error == 0) file.failing_since = now;
  file.error = error;
  file.retry_at =
      now + std::min(now - file.failing_since, is_refusal(error) ? kLongestRefusalBackoff : kLongestBackOff);
  shortcuts_[index].fd = -1;
}

bool FileDriver::width_holds(std::size_t index, std::uint64_t value) noexcept {
  const File& file = files_[index];
  if (!file.pma_field) return true;
  widths_->observe(*file.pma_field, value);
  if (widths_->bits(*file.pma_field) != file.bits) return false;
  if (file.bits == 64) shortcuts_[index].telling = UINT64_MAX;  // That is settled for good.
  return true;
}

/// The kernel fails reads of a file that it has removed. A plain file would go on giving its last value.
void FileDriver::follow_replaced_files() noexcept {
  const Nanos now = monotonic_now();
  if (now < next_check_) return;
  next_check_ = now + kReplacementCheckPeriod;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    if (shortcuts_[i].fd < 0) continue;
    struct stat status {};
    if (::fstatat(directory_.get(), files_[i].path.c_str(), &status, 0) != 0 || status.st_ino != files_[i].inode) {
      keep_open(i);
    }
  }
}

ReadResult FileDriver::judge(std::span<const std::uint8_t> errors) const noexcept {
  const bool outdated = std::ranges::count(errors, kWidthChanged) != 0;
  const auto answered = [](int error) { return error == 0 || error == kNotANumber || error == ERANGE; };
  if (outdated || std::ranges::any_of(errors, answered)) return {.outcome = Outcome::partial, .outdated = outdated};

  // A driver may return ENODEV too, so only the loss of the whole group shows that the device has gone.
  const std::string& path = files_.front().path;
  std::array<char, 32> group{};
  path.copy(group.data(), std::min(path.find('/'), group.size() - 1));
  const bool gone = ::faccessat(directory_.get(), group.data(), F_OK, 0) != 0 && errno == ENOENT;
  return {.outcome = gone ? Outcome::gone : Outcome::failed, .error = errors.front()};
}

std::string FileDriver::explain(ReadResult failure) const {
  if (failure.outcome == Outcome::gone) return path_ + " has been removed";
  switch (failure.error) {
    case kNotANumber:
      return "the file holds text that is not a number";
    case ERANGE:
      return "the file holds a number that does not fit in 64 bits";
    case kWidthChanged:
      return "its reading shows that it has another width than was assumed; the port will be surveyed again";
    case EACCES:
    case EPERM:
      return errno_text(failure.error) + " under " + path_ + "; run as root, or leave the device out with --exclude";
    case EMFILE:
      return "the process has no descriptor left; raise `ulimit -n`";
    case EINVAL:
    case EOPNOTSUPP:
      return "the device's driver refuses the query (" + errno_text(failure.error) +
             "); see dmesg, or leave the device out with --exclude";
    default:
      return errno_text(failure.error) + " under " + path_;
  }
}

}  // namespace rdmascope::pmd::sysfs

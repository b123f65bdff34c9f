#include "apps/report/destination.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/capture/file.h"
#include "engine/capture/paths.h"

namespace rdmascope::report {
namespace {

bool is_empty_or_a_report(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> start;
  const ssize_t count = ::read(file.get(), start.data(), start.size());
  if (count <= 0) return count == 0;
  return std::string_view(start.data(), count).find(R"(<meta name="generator" content="rdmascope">)") !=
         std::string_view::npos;
}

/// A link stays, and the file that it names is replaced.
std::string target_of(const std::string& path) {
  std::error_code absent;
  const std::filesystem::path target = std::filesystem::canonical(path, absent);
  return absent ? path : target.string();
}

bool write_all(const Fd& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace

void check_destination(const std::string& path, std::span<const std::string> inputs, bool force) {
  if (capture::is_stream(path)) return;
  // Said now, since the analysis can take minutes.
  const auto check_directory = [&] {
    if (::access(capture::directory_of(target_of(path)).c_str(), W_OK) == 0) return;
    throw Error("cannot create " + path + ": " + errno_text(errno));
  };
  struct stat found {};
  if (::stat(path.c_str(), &found) != 0) {
    check_directory();
    return;
  }
  if (S_ISDIR(found.st_mode)) throw UsageError(path + " is a directory; give --html the name of a file");
  for (const std::string& input : inputs) {
    if (capture::overwrites(path, input)) {
      throw UsageError(path + " is one of the files to analyse; give --html another name");
    }
  }
  if (!force && !is_empty_or_a_report(path)) capture::check_vacant(path, capture::Existing::refuse);
  if (::access(path.c_str(), W_OK) != 0) throw Error("cannot overwrite " + path + ": " + errno_text(errno));
  check_directory();
}

void write_page(const std::string& path, std::string_view page) {
  if (capture::is_stream(path)) {
    capture::File(path, capture::Existing::replace).write(page);
    return;
  }
  const std::string target = target_of(path);
  const std::string draft = fmt::format("{}.rdmascope-{}.tmp", target.substr(0, target.rfind('/') + 1), ::getpid());
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666));
  if (!file) throw Error("cannot create " + path + ": " + errno_text(errno));
  struct stat earlier {};
  const bool replaces = ::stat(target.c_str(), &earlier) == 0;
  if (replaces) ::fchmod(file.get(), earlier.st_mode & 0777);
  if (write_all(file, page) && ::fdatasync(file.get()) == 0 && ::rename(draft.c_str(), target.c_str()) == 0) return;
  const std::string cause = errno_text(errno);
  ::unlink(draft.c_str());
  throw Error("cannot write " + path + ": " + cause + (replaces ? "; the earlier file is unchanged" : ""));
}

}  // namespace rdmascope::report

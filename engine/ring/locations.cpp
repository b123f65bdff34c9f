#include "engine/ring/locations.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "engine/base/error.h"
#include "engine/ring/files.h"

namespace rdmascope::ring {
namespace {

constexpr const char* kSystemDirectory = "/run/rdmascope";
constexpr mode_t kOthersWrite = S_IWGRP | S_IWOTH;
constexpr int kMaxLinks = 40;

std::string user_directory() { return "/dev/shm/rdmascope-" + std::to_string(::geteuid()); }

bool may_write(const char* path) { return ::faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) == 0; }

/// In a user namespace, root's files show another owner: that of "/".
bool is_trusted(uid_t owner) {
  struct stat root {};
  return owner == 0 || owner == ::geteuid() || (::stat("/", &root) == 0 && owner == root.st_uid);
}

std::string foreign(const std::string& path, uid_t owner) {
  return path + " belongs to user " + std::to_string(owner) + "; remove it, or name another directory with --ring";
}

/// Who else could change where `path` leads: walks it as the kernel does, links included.
std::string exposure_of_route(const std::string& path, int links_left) {
  for (std::size_t end = 0; end != std::string::npos;) {
    const std::string parent = path.substr(0, end + 1);
    end = path.find('/', end + 1);
    const std::string step = path.substr(0, end);
    struct stat above {};
    struct stat found {};
    if (::stat(parent.c_str(), &above) != 0 || ::lstat(step.c_str(), &found) != 0) {
      return step + ": " + errno_text(errno);
    }
    if ((above.st_mode & kOthersWrite) != 0 && (above.st_mode & S_ISVTX) == 0) {
      return "other users can replace what is in " + parent + "; run chmod go-w or chmod +t on that";
    }
    if (!is_trusted(found.st_uid)) return foreign(step, found.st_uid);
    if (!S_ISLNK(found.st_mode)) continue;

    std::array<char, PATH_MAX + 1> target{};
    if (links_left == 0 || ::readlink(step.c_str(), target.data(), PATH_MAX) <= 0) return step + " is a broken link";
    std::string exposure = exposure_of_route((target[0] == '/' ? "" : parent) + target.data(), links_left - 1);
    if (!exposure.empty()) return exposure;
  }
  return "";
}

/// Only root can make an entry in /run, so whoever owns this one, such as a service's user, is root's choice.
bool system_directory_is_sound() {
  struct stat found {};
  return ::stat(kSystemDirectory, &found) == 0 && (found.st_mode & kOthersWrite) == 0;
}

}  // namespace

std::string default_directory_for_writing() {
  struct stat found {};
  const bool exists = ::stat(kSystemDirectory, &found) == 0;
  const bool usable = exists ? found.st_uid == ::geteuid() && may_write(kSystemDirectory) : may_write("/run");
  return usable ? kSystemDirectory : user_directory();
}

std::string find_default_engine() {
  if (system_directory_is_sound() && engine_running_in(kSystemDirectory)) return kSystemDirectory;
  std::string own = user_directory();
  return exposure_of(own).empty() && engine_running_in(own) ? own : "";
}

std::string exposure_of(const std::string& path) {
  if (std::string exposure = exposure_of_route(path, kMaxLinks); !exposure.empty()) return exposure;
  struct stat found {};
  if (::stat(path.c_str(), &found) != 0) return errno_text(errno);
  if (!S_ISDIR(found.st_mode)) return "it is not a directory";
  if (found.st_uid != ::geteuid()) return foreign(path, found.st_uid);
  if ((found.st_mode & kOthersWrite) == 0) return "";
  return "other users can write to it; name a new directory inside it, or run chmod go-w on it";
}

}  // namespace rdmascope::ring

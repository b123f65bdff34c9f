#include "engine/ring/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <memory>

#include "engine/ring/layout.h"

namespace rdmascope::ring {
namespace {

constexpr std::size_t kLongestStem = 200;

bool is_plain(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
         c == '.' || c == ':';
}

std::string hex(std::uint64_t number, int digits) {
  std::string text;
  while (digits-- > 0) text += "0123456789abcdef"[(number >> (4 * digits)) & 15];
  return text;
}

std::uint64_t fnv1a(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

struct CloseDirectory {
  void operator()(DIR* directory) const { ::closedir(directory); }
};

}  // namespace

void throw_errno(const std::string& what) {
  const int code = errno;
  const char* const remedy = code == EMFILE ? "; raise the limit with ulimit -n" : "";
  throw SystemError(what + ": " + errno_text(code) + remedy, code);
}

std::string absolute(std::string path) {
  if (path.empty()) throw UsageError("the ring directory has an empty name");
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  if (path.front() == '/') return path;
  std::array<char, PATH_MAX> current{};
  if (::getcwd(current.data(), current.size()) == nullptr) throw_errno("cannot find the ring directory " + path);
  return std::string(current.data()) + '/' + path;
}

std::string file_name_of(std::string_view stream) {
  std::string stem;
  for (const char c : stream) {
    const bool would_hide = stem.empty() && c == '.';
    if (c == '/') {
      stem += '+';
    } else if (is_plain(c) && !would_hide) {
      stem += c;
    } else {
      stem += '%' + hex(static_cast<unsigned char>(c), 2);
    }
  }
  if (stem.size() > kLongestStem) stem = stem.substr(0, kLongestStem) + '~' + hex(fnv1a(stream), 16);
  return stem.append(layout::kSuffix);
}

std::vector<std::string> list_directory(const std::string& path) {
  const std::unique_ptr<DIR, CloseDirectory> directory(::opendir(path.c_str()));
  if (!directory) throw_errno("cannot read the ring directory " + path);
  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> list_rings(const std::string& directory) {
  std::vector<std::string> names = list_directory(directory);
  std::erase_if(names, [](const std::string& name) { return name[0] == '.' || !name.ends_with(layout::kSuffix); });
  return names;
}

Fd open_to_read(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

std::optional<FileId> id_of(const std::string& path) noexcept {
  struct stat found {};
  if (::lstat(path.c_str(), &found) != 0) return std::nullopt;
  return FileId{found.st_dev, found.st_ino};
}

std::optional<FileId> id_of(const Fd& file) noexcept {
  struct stat found {};
  if (::fstat(file.get(), &found) != 0) return std::nullopt;
  return FileId{found.st_dev, found.st_ino};
}

off_t size_of(const Fd& file) noexcept {
  struct stat found {};
  return ::fstat(file.get(), &found) == 0 ? found.st_size : -1;
}

void lock_as_writer(const Fd& file) {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(file.get(), F_OFD_SETLK, &lock) != 0) throw_errno("locking it failed");
}

bool has_writer(const Fd& file) noexcept {
  // Only a write lock stands in a read lock's way, so no reader can pose as the writer.
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return ::fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool engine_running_in(const std::string& directory) {
  const Fd file = open_to_read(directory + '/' + layout::kEngineFile);
  return file && has_writer(file);
}

}  // namespace rdmascope::ring

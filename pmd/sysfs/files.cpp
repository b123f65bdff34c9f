#include "pmd/sysfs/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/base/fd.h"
#include "engine/base/text.h"
#include "pmd/sysfs/parse.h"

namespace rdmascope::pmd::sysfs {
namespace {

Fd open_for_reading(const std::string& path, int flags) {
  Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags));
  if (const int error = errno; !fd && (error == EMFILE || error == ENFILE || error == ENOMEM)) {
    throw Error("cannot open " + path + ": " + errno_text(error) + (error == EMFILE ? "; raise `ulimit -n`" : ""));
  }
  return fd;
}

}  // namespace

std::vector<std::string> list_directory(const std::string& path, Entries wanted) {
  std::vector<std::string> names;
  const Fd directory = open_for_reading(path, O_DIRECTORY);
  if (!directory) return names;
  alignas(dirent64) std::array<char, 8192> buffer;
  for (ssize_t size = 0; (size = ::getdents64(directory.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name != "." && name != ".." && (wanted == Entries::all || entry->d_type != DT_DIR)) names.emplace_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

std::string read_attribute(const std::string& path) {
  const Fd file = open_for_reading(path, 0);
  std::array<char, 256> buffer;
  const ssize_t size = file ? ::pread(file.get(), buffer.data(), buffer.size(), 0) : 0;
  const std::string_view text(buffer.data(), std::max<ssize_t>(size, 0));
  return std::string(trim(text.substr(0, text.find('\n'))));
}

std::optional<std::uint64_t> read_number(const std::string& path) { return parse_unsigned(read_attribute(path)); }

void copy_attributes(const std::string& path, std::initializer_list<const char*> names, Metadata& metadata) {
  for (const char* name : names) {
    if (std::string text = read_attribute(path + "/" + name); !text.empty()) metadata[name] = std::move(text);
  }
}

std::string pci_address_of(const std::string& path) {
  std::string name = link_name(path + "/device");
  return is_pci_address(name) ? name : std::string();
}

std::optional<int> read_numa_node(const std::string& path) {
  const auto node = read_number(path + "/numa_node");  // -1 if there is none.
  return node && *node <= INT_MAX ? std::optional(static_cast<int>(*node)) : std::nullopt;
}

std::uint64_t read_link_speed(const std::string& path) {
  const auto megabits = read_number(path + "/speed");  // -1 if unknown, with or without its sign.
  return megabits && *megabits < INT_MAX ? *megabits * 1'000'000 : 0;
}

std::string link_name(const std::string& path) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = ::readlink(path.c_str(), buffer.data(), buffer.size());
  std::string_view target(buffer.data(), std::max<ssize_t>(size, 0));
  while (target.ends_with('/')) target.remove_suffix(1);
  // The kernel's links always end in a name, but a copy's may not.
  if (target.ends_with("..") && ::realpath(path.c_str(), buffer.data()) != nullptr) target = buffer.data();
  return std::string(target.substr(target.rfind('/') + 1));
}

bool served_by_kernel(const std::string& path) {
  struct statfs filesystem {};
  return ::statfs(path.c_str(), &filesystem) == 0 && filesystem.f_type == SYSFS_MAGIC;
}

}  // namespace rdmascope::pmd::sysfs

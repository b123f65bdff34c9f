#include "engine/ring/directory.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "engine/base/nanos.h"
#include "engine/base/text.h"
#include "engine/ring/files.h"
#include "engine/ring/layout.h"

namespace rdmascope::ring {
namespace {

constexpr const char* kLockFile = ".engine.lock";
constexpr const char* kDraftPrefix = ".draft-";

std::optional<gid_t> find_group(const std::string& name) {
  if (name.empty()) return std::nullopt;
  std::vector<char> members(4096);
  group entry{};
  group* found = nullptr;
  while (::getgrnam_r(name.c_str(), &entry, members.data(), members.size(), &found) == ERANGE) {
    members.resize(2 * members.size());
  }
  if (found != nullptr) return found->gr_gid;
  if (const auto number = parse_unsigned(name); number && *number < gid_t(-1)) return *number;
  throw UsageError("group", name,
                   "there is no group '" + name + "'; give a name that `getent group` lists, or a number");
}

void make_directories(const std::string& path) {
  for (std::size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    ::mkdir(path.substr(0, end).c_str(), 0755);  // If this matters, the next one fails too.
  }
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("cannot create the ring directory " + path);
}

void share_directory(const std::string& path, gid_t group) {
  struct stat found {};
  if (::stat(path.c_str(), &found) != 0 || (found.st_gid != group && ::chown(path.c_str(), -1, group) != 0) ||
      ::chmod(path.c_str(), (found.st_mode & ALLPERMS) | S_IRGRP | S_IXGRP) != 0) {
    throw_errno("cannot give " + path + " to group " + std::to_string(group) + ", which this user must be in");
  }
}

/// " (process 1234)", or "" if that cannot be told.
std::string holder_of(const std::string& directory) {
  const Fd file = open_to_read(directory + '/' + layout::kEngineFile);
  std::array<char, 32> text{};
  if (!has_writer(file) || ::read(file.get(), text.data(), text.size() - 1) <= 0) return "";
  const auto pid = parse_unsigned(trim(text.data()));
  return pid ? " (process " + std::to_string(*pid) + ")" : "";
}

Fd lock_out_other_engines(const std::string& directory) {
  Fd lock(::open((directory + '/' + kLockFile).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) throw_errno("cannot publish to " + directory);
  throw Error("another engine" + holder_of(directory) + " is already publishing to " + directory +
              "; stop it, or name another directory with --ring");
}

/// A user's own file may have a ring's suffix, so look inside.
bool is_ring(const std::string& path) {
  const Fd file = open_to_read(path);
  std::uint64_t magic = 0;
  const ssize_t size = ::read(file.get(), &magic, sizeof magic);
  return size == 0 || magic == layout::kMagic;
}

void remove_leftovers(const std::string& directory) {
  for (const std::string& name : list_directory(directory)) {
    const std::string path = directory + '/' + name;
    if (name.starts_with(kDraftPrefix) || (name.ends_with(layout::kSuffix) && is_ring(path))) ::unlink(path.c_str());
  }
}

void remove_directory(const std::string& path) noexcept {
  try {
    remove_leftovers(path);
  } catch (const std::exception&) {
    return;  // Someone else has removed it, or the next process will.
  }
  for (const char* name : {kLockFile, kTriggerSocket, layout::kEngineFile}) ::unlink((path + '/' + name).c_str());
  ::rmdir(path.c_str());
}

bool is_abandoned(const std::string& path) {
  struct stat found {};
  if (::lstat(path.c_str(), &found) != 0 || !S_ISDIR(found.st_mode) || found.st_uid != ::geteuid()) return false;
  if (const Fd engine = open_to_read(path + '/' + layout::kEngineFile)) return !has_writer(engine);
  // Without that file, its owner may be just starting.
  return errno == ENOENT && unix_now() / kSecond - found.st_mtime > 60;
}

std::string private_parent() {
  const char* const temporary = ::secure_getenv("TMPDIR");
  if (::faccessat(AT_FDCWD, "/dev/shm", W_OK | X_OK, AT_EACCESS) == 0) return "/dev/shm";
  return temporary != nullptr && temporary[0] == '/' ? temporary : "/tmp";
}

std::string private_prefix() { return "rdmascope-private-" + std::to_string(::geteuid()) + '-'; }

}  // namespace

Directory::Directory(std::string path, const std::string& group)
    : path_(absolute(std::move(path))), group_(find_group(group)), engine_(unix_now()) {
  claim();
}

Directory::~Directory() {
  if (private_) remove_directory(path_);
}

std::unique_ptr<Directory> Directory::make_private() {
  const std::string parent = private_parent();
  const std::string prefix = private_prefix();
  for (const std::string& name : list_directory(parent)) {
    if (name.starts_with(prefix) && is_abandoned(parent + '/' + name)) remove_directory(parent + '/' + name);
  }
  std::string path = parent + '/' + prefix + "XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw_errno("cannot create a ring directory in " + parent);
  try {
    auto directory = std::make_unique<Directory>(path);
    directory->private_ = true;
    return directory;
  } catch (const Error&) {
    remove_directory(path);
    throw;
  }
}

std::vector<std::string> Directory::private_with_recorder() {
  const std::string parent = private_parent();
  std::vector<std::string> paths;
  for (const std::string& name : list_directory(parent)) {
    const std::string path = parent + '/' + name;
    if (name.starts_with(private_prefix()) && id_of(path + '/' + kTriggerSocket) && exposure_of(path).empty() &&
        engine_running_in(path)) {
      paths.push_back(path);
    }
  }
  return paths;
}

void Directory::claim() const {
  make_directories(path_);
  // From here on no other user can change what this path names, so paths are as safe as descriptors.
  if (const std::string exposure = exposure_of(path_); !exposure.empty()) {
    throw Error("cannot publish to " + path_ + ": " + exposure);
  }
  if (!lock_ || id_of(lock_) != id_of(path_ + '/' + kLockFile)) lock_ = lock_out_other_engines(path_);
  if (group_) share_directory(path_, *group_);
  if (!engine_file_) remove_leftovers(path_);

  Draft draft(path_, group_);
  // Only for messages, so a full file system is left for the first ring to report.
  (void)::dprintf(draft.file().get(), "%d\n", ::getpid());
  engine_file_ = draft.put_in_place(layout::kEngineFile);
}

const Directory& Directory::held() const {
  const std::scoped_lock lock(mutex_);
  if (id_of(engine_file_) != id_of(path_ + '/' + layout::kEngineFile)) claim();
  return *this;
}

Directory::Draft::Draft(const Directory& directory) : Draft(directory.held().path_, directory.group_) {}

Directory::Draft::Draft(const std::string& directory, std::optional<gid_t> group)
    : directory_(directory),
      group_(group),
      path_(directory + '/' + kDraftPrefix + "XXXXXX"),
      file_(::mkostemp(path_.data(), O_CLOEXEC)) {
  if (!file_) throw_errno("cannot create a file in " + directory);
  lock_as_writer(file_);
}

Directory::Draft::~Draft() {
  if (file_) ::unlink(path_.c_str());
}

Fd Directory::Draft::put_in_place(const std::string& name) {
  const std::string path = directory_ + '/' + name;
  if (group_ && (::fchown(file_.get(), -1, *group_) != 0 || ::fchmod(file_.get(), 0640) != 0)) {
    throw_errno("cannot give " + path + " to group " + std::to_string(*group_));
  }
  if (::rename(path_.c_str(), path.c_str()) != 0) throw_errno("cannot create " + path);
  return std::move(file_);
}

}  // namespace rdmascope::ring

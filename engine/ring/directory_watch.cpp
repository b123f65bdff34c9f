#include "engine/ring/directory_watch.h"

#include <sys/stat.h>

#include <cstdlib>

namespace rdmascope::ring {
namespace {

/// The directory's modification time shows new files at a glance. Damage and passing errors need a look at each file.
constexpr Nanos kGlancePeriod = 20 * kMillisecond;
constexpr Nanos kInspectionPeriod = kSecond;
/// Modification times are coarse: two changes this close may get the same one.
constexpr Nanos kMtimeGrain = 20 * kMillisecond;

/// 0 if it has gone. Folded, since a file system can hold times that overflow nanoseconds.
Nanos mtime_of(const std::string& directory) {
  constexpr Nanos kFoldSeconds = Nanos{1} << 32;
  struct stat found {};
  if (::stat(directory.c_str(), &found) != 0) return 0;
  return found.st_mtim.tv_sec % kFoldSeconds * kSecond + found.st_mtim.tv_nsec;
}

}  // namespace

bool DirectoryWatch::needs_inspection(const std::string& directory, Nanos now, bool urgent) {
  if (!urgent && now < next_glance_) return false;
  next_glance_ = now + kGlancePeriod;
  const Nanos mtime = mtime_of(directory);
  if (seen_mtime_ != mtime) next_inspection_ = 0;
  seen_mtime_ = std::abs(unix_now() - mtime) < kMtimeGrain ? std::nullopt : std::optional(mtime);
  return now >= next_inspection_;
}

void DirectoryWatch::inspected(Nanos now) noexcept { next_inspection_ = now + kInspectionPeriod; }

}  // namespace rdmascope::ring

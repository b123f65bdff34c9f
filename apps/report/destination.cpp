#include "apps/report/destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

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

}  // namespace

void check_destination(const std::string& path, std::span<const std::string> inputs, bool force) {
  if (capture::is_stream(path)) return;
  struct stat found {};
  if (::stat(path.c_str(), &found) != 0) {
    // Said now, since the analysis can take minutes.
    if (::access(capture::directory_of(path).c_str(), W_OK) == 0) return;
    throw Error("cannot create " + path + ": " + errno_text(errno));
  }
  if (S_ISDIR(found.st_mode)) throw UsageError(path + " is a directory; give --html the name of a file");
  for (const std::string& input : inputs) {
    if (capture::overwrites(path, input)) {
      throw UsageError(path + " is one of the files to analyse; give --html another name");
    }
  }
  if (!force && !is_empty_or_a_report(path)) capture::check_vacant(path, capture::Existing::refuse);
}

}  // namespace rdmascope::report

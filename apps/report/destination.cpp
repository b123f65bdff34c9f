#include "apps/report/destination.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "engine/base/error.h"
#include "engine/capture/file.h"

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
    std::string copy = path;
    if (::access(::dirname(copy.data()), W_OK) != 0) throw Error("cannot create " + path + ": " + errno_text(errno));
    return;
  }
  if (S_ISDIR(found.st_mode)) throw Error(path + " is a directory; give --html the name of a file");
  for (const std::string& input : inputs) {
    struct stat other {};
    if (::stat(input.c_str(), &other) == 0 && other.st_dev == found.st_dev && other.st_ino == found.st_ino) {
      throw Error(path + " is one of the files to analyse; give --html another name");
    }
  }
  if (!force && !is_empty_or_a_report(path)) capture::check_vacant(path, capture::Existing::refuse);
}

}  // namespace rdmascope::report

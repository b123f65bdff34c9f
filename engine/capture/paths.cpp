#include "engine/capture/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/error.h"

namespace rdmascope::capture {

bool is_stream(const std::string& path) {
  struct stat found {};
  return path == "-" || (::stat(path.c_str(), &found) == 0 && (S_ISCHR(found.st_mode) || S_ISFIFO(found.st_mode)));
}

bool overwrites(const std::string& output, const std::string& input) {
  struct stat written {};
  struct stat read {};
  return !is_stream(output) && ::stat(output.c_str(), &written) == 0 &&
         (input == "-" ? ::fstat(STDIN_FILENO, &read) : ::stat(input.c_str(), &read)) == 0 &&
         written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

void check_fit_for_capture(const std::string& output) {
  struct stat found {};
  if (output.empty()) throw UsageError("-o needs the name of a file");
  if (output == "-") {
    if (::isatty(STDOUT_FILENO) != 0) {
      throw UsageError("a capture is not text; give -o a file, or redirect standard output");
    }
  } else if (::stat(output.c_str(), &found) == 0 && S_ISDIR(found.st_mode)) {
    throw UsageError(output + " is a directory; give -o the name of a file");
  }
}

std::size_t extension_at(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string::npos && dot > path.rfind('/') + 1 ? dot : path.size();
}

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1) + "."; }

}  // namespace rdmascope::capture

#include <unistd.h>

#include <cstdlib>

#include "engine/base/fd.h"
#include "tests/fuzz/targets.h"

namespace rdmascope::fuzz {
namespace {

/// It has a name, since a ring is not opened through a link.
struct ScratchFile {
  std::string path = "/dev/shm/fuzz-input-XXXXXX";
  Fd fd{::mkstemp(path.data())};

  ~ScratchFile() { ::unlink(path.c_str()); }
};

}  // namespace

void require(bool holds, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: a promise is broken\n", where.file_name(), where.line());
  std::abort();
}

const std::string& file_of(std::string_view bytes) {
  static const ScratchFile file;
  require(::ftruncate(file.fd.get(), std::ssize(bytes)) == 0);
  require(::pwrite(file.fd.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return file.path;
}

}  // namespace rdmascope::fuzz

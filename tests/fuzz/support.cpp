#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "engine/base/fd.h"
#include "engine/base/text.h"
#include "tests/fuzz/targets.h"

namespace rdmascope::fuzz {
namespace {

struct ScratchFolder {
  std::string path = "/dev/shm/fuzz-input-XXXXXX";

  ScratchFolder() { require(::mkdtemp(path.data()) != nullptr); }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

const Target& target_named(std::string_view name) {
  for (const std::span<const Target> table : {file_targets(), reply_targets(), text_targets()}) {
    if (const auto found = std::ranges::find(table, name, &Target::name); found != table.end()) return *found;
  }
  std::fputs("name a target: one of the folders in tests/fuzz/inputs\n", stderr);
  std::_Exit(2);
}

void require(bool holds, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: a promise is broken\n", where.file_name(), where.line());
  std::abort();
}

void require_text(std::string_view output) {
  require(std::ranges::none_of(output, [](unsigned char c) { return c < ' ' && c != '\n'; }));
  if (std::ranges::any_of(output, [](unsigned char c) { return c > '~'; })) {
    for (const std::string& line : split(output, '\n')) require(printable(line) == line);
  }
}

const std::string& scratch_folder() {
  static const ScratchFolder kFolder;
  return kFolder.path;
}

void write_scratch(const std::string& name, std::string_view bytes) {
  const std::filesystem::path path = scratch_folder() + "/" + name;
  if (::access(path.c_str(), F_OK) != 0) std::filesystem::create_directories(path.parent_path());
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  require(::write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
}

const std::string& file_of(std::string_view bytes) {
  static const std::string kPath = scratch_folder() + "/input";
  write_scratch("input", bytes);
  return kPath;
}

}  // namespace rdmascope::fuzz

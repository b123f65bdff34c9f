#include "engine/capture/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace rdmascope::capture {
namespace {

/// Hidden files are left out, since editors and macOS make them beside the real ones.
bool is_named_as_recording(const std::string& name) {
  std::string lower = lower_case(name);
  if (lower.ends_with(".gz")) lower.resize(extension_at(lower));
  return !lower.starts_with('.') && (lower.ends_with(".rsc") || lower.ends_with(".csv") || lower.ends_with(".tsv"));
}

std::vector<std::string> recordings_in(const std::string& directory) {
  std::error_code error;
  std::vector<std::string> files;
  std::string subdirectory;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (is_directory(entry.path())) {
      subdirectory = entry.path();
    } else if (is_named_as_recording(entry.path().filename())) {
      files.push_back(entry.path());
    }
  }
  if (error) throw Error("cannot read the directory " + directory + ": " + error.message());
  if (files.empty()) {
    throw Error(directory + " has no .rsc, .csv or .tsv file; " +
                (subdirectory.empty() ? "give files of other names one by one"
                                      : "to read directories within it, name them, as in " + subdirectory));
  }
  // A recorder writes NAME.rsc before NAME.000001.rsc.
  std::ranges::sort(files, {}, [](std::string_view file) { return std::pair(file.substr(0, file.rfind('.')), file); });
  return files;
}

}  // namespace

bool is_stream(const std::string& path) {
  struct stat found {};
  return path == "-" || (::stat(path.c_str(), &found) == 0 && (S_ISCHR(found.st_mode) || S_ISFIFO(found.st_mode)));
}

bool is_directory(const std::string& path) {
  struct stat found {};
  return path != "-" && ::stat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode);
}

bool is_empty_file(const std::string& path) {
  struct stat found {};
  return path != "-" && ::stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) && found.st_size == 0;
}

std::vector<std::string> expand_paths(std::span<const std::string> paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::ranges::move(is_directory(path) ? recordings_in(path) : std::vector{path}, std::back_inserter(files));
  }
  return files;
}

bool overwrites(const std::string& output, const std::string& input) {
  struct stat written {};
  struct stat read {};
  return !is_stream(output) && ::stat(output.c_str(), &written) == 0 &&
         (input == "-" ? ::fstat(STDIN_FILENO, &read) : ::stat(input.c_str(), &read)) == 0 &&
         written.st_dev == read.st_dev && written.st_ino == read.st_ino;
}

void check_fit_for_capture(const std::string& output) {
  if (output.empty()) throw UsageError("-o needs the name of a file");
  if (output == "-") {
    if (::isatty(STDOUT_FILENO) != 0) {
      throw UsageError("a capture is not text; give -o a file, or redirect standard output");
    }
  } else if (is_directory(output)) {
    throw UsageError(output + " is a directory; give -o the name of a file");
  }
}

std::size_t extension_at(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string::npos && dot > path.rfind('/') + 1 ? dot : path.size();
}

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1) + "."; }

}  // namespace rdmascope::capture

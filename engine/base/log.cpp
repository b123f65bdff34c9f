#include "engine/base/log.h"

#include <cstdio>
#include <mutex>
#include <string>

#include "engine/base/text.h"

namespace rdmascope::log {
namespace {

struct Output {
  std::mutex mutex;
  std::function<void(std::string_view)> sink;
};

// Never destroyed: a thread that was abandoned in a device may wake and log while the process exits.
Output& output() {
  static auto* const instance = new Output;
  return *instance;
}

void write_line(std::string_view level, std::string_view message) {
  const std::string line = std::string(level) + printable(message);
  const std::scoped_lock lock(output().mutex);
  if (output().sink) {
    output().sink(line);
  } else {
    std::fprintf(stderr, "rdmascope: %s\n", line.c_str());
  }
}

}  // namespace

void info(std::string_view message) { write_line("", message); }
void warn(std::string_view message) { write_line("warning: ", message); }

void redirect(std::function<void(std::string_view)> sink) {
  const std::scoped_lock lock(output().mutex);
  output().sink = std::move(sink);
}

}  // namespace rdmascope::log

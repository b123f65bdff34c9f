#include "apps/cli/status_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "engine/base/log.h"

namespace rdmascope::cli {
namespace {

constexpr Nanos kRedrawPeriod = 250 * kMillisecond;
constexpr std::size_t kUsualWidth = 80;

void replace_line(std::string_view text) { std::fputs(std::string("\r\x1b[K").append(text).c_str(), stderr); }

}  // namespace

StatusLine::StatusLine() : on_terminal_(::isatty(STDERR_FILENO) != 0) {
  if (on_terminal_)
    log::redirect([](std::string_view line) { replace_line("rdmascope: " + std::string(line) + "\n"); });
}

StatusLine::~StatusLine() {
  if (!on_terminal_) return;
  log::redirect({});
  replace_line("");
}

bool StatusLine::due(Nanos monotonic) {
  if (!on_terminal_ || monotonic < next_) return false;
  next_ = monotonic + kRedrawPeriod;
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground < 0 || foreground == ::getpgrp();
}

void StatusLine::show(std::string_view text) const {
  winsize size{};
  const std::size_t width =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : kUsualWidth;
  replace_line(text.substr(0, width - 1));
}

}  // namespace rdmascope::cli

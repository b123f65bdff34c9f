#include "apps/top/log_tail.h"

#include "engine/base/log.h"

namespace rdmascope::top {
namespace {

constexpr std::size_t kLinesKept = 100;
constexpr Nanos kShownFor = 10 * kSecond;

}  // namespace

LogTail::LogTail() {
  log::redirect([this](std::string_view line) {
    const std::scoped_lock lock(mutex_);
    lines_.emplace_back(line);
    shown_until_ = monotonic_now() + kShownFor;
    if (lines_.size() <= kLinesKept) return;
    lines_.pop_front();
    ++dropped_;
  });
}

LogTail::~LogTail() {
  log::redirect({});
  if (dropped_ != 0) log::info(std::to_string(dropped_) + " earlier messages are left out");
  for (const std::string& line : lines_) log::info(line);
}

std::string LogTail::latest() const {
  const std::scoped_lock lock(mutex_);
  return monotonic_now() < shown_until_ ? lines_.back() : "";
}

}  // namespace rdmascope::top

#pragma once

#include <functional>
#include <string_view>

/// Messages for the user, on stderr. Never called by a poller.
namespace rdmascope::log {

void info(std::string_view message);
void warn(std::string_view message);

/// Sends whole lines to `sink` instead, for a command that owns the screen. An empty sink restores stderr.
void redirect(std::function<void(std::string_view line)> sink);

}  // namespace rdmascope::log

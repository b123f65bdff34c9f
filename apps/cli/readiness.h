#pragma once

namespace rdmascope::cli {

/// Tells systemd, if it started this process as Type=notify, that units ordered after it may start.
void notify_ready();

}  // namespace rdmascope::cli

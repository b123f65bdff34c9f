#pragma once

namespace rdmascope::cli {

/// From now on SIGINT, SIGTERM and SIGHUP only ask for a stop, and a closed pipe is an error instead of a signal.
/// They interrupt the main thread's system calls; the engine's threads block them.
void catch_stop_signals();

[[nodiscard]] bool stop_requested() noexcept;

}  // namespace rdmascope::cli

#pragma once

namespace rdmascope::cli {

/// From now on SIGINT, SIGTERM and SIGHUP only ask for a stop, and a closed pipe is an error instead of a signal.
/// They end the main thread's sleep at once, and any other wait of its own within a second; the engine's threads block
/// them. One that comes again after two seconds kills the process.
void catch_stop_signals();

[[nodiscard]] bool stop_requested() noexcept;

}  // namespace rdmascope::cli

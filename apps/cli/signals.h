#pragma once

namespace rdmascope::cli {

/// From now on SIGINT, SIGTERM and SIGHUP only ask for a stop, and a closed pipe is an error instead of a signal.
/// They end the main thread's sleep at once, and any other wait of its own within a second; the engine's threads block
/// them. One that comes again after two seconds kills the process.
void catch_stop_signals();

[[nodiscard]] bool stop_requested() noexcept;

/// From now on SIGUSR1 is only noted. It is meant for recorders, but whoever sends it by the program's name reaches
/// every command. Call it before anything slow: until then that signal kills.
void catch_event_signal();
/// Whether it has come since the last call.
[[nodiscard]] bool take_event_signal() noexcept;

}  // namespace rdmascope::cli

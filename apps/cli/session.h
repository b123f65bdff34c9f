#pragma once

#include <functional>
#include <memory>
#include <string>

#include "apps/cli/arguments.h"
#include "apps/cli/command.h"
#include "engine/model/frame_sink.h"
#include "engine/ring/feed.h"

namespace rdmascope::cli {

inline constexpr Option kWaitForEngineOption{"wait-for-engine", "", "Start even if no engine is running in --ring yet"};

/// The live frames that a reading command's options ask for: those of `--ring DIR`, of the default engine, or of an
/// engine that it starts for itself.
class Session {
 public:
  enum class Purpose : bool {
    print,  ///< Polling for itself, it reads all of a source's counters at one period.
    watch,  ///< It polls as `run` does: congestion and traffic often, the rest seldom.
  };

  /// Also catches the stop signals.
  Session(const Arguments& arguments, Purpose purpose);
  ~Session();

  /// Hands `sink` the frames that have arrived, waiting up to `timeout` for some. False once it is over: --duration
  /// has passed, a signal asked for a stop, or, unless outlive_engine() was called, the engine has ended.
  [[nodiscard]] bool pump(FrameSink& sink, Nanos timeout = 20 * kMillisecond);

  /// Runs a check of the options against the present streams. With --wait-for-engine its Error is only a warning: at
  /// boot, the device that it misses may be a moment away.
  void check(const std::function<void()>& against_streams) const;

  /// Keeps pump() going while there is no engine, to follow the next one.
  void outlive_engine();

  [[nodiscard]] ring::Feed& feed();
  /// That of the rings.
  [[nodiscard]] const std::string& directory() const;
  [[nodiscard]] bool polls_for_itself() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rdmascope::cli

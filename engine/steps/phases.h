#pragma once

#include <span>
#include <vector>

#include "engine/steps/send_log.h"

namespace rdmascope::steps {

/// A time in which many ports sent at once.
struct Phase {
  Window busy;
  Window own;            ///< A burst that starts in here is part of it, however late it is.
  double bytes = 0;      ///< For each port that was observed.
  bool follows = false;  ///< It comes right after the phase before it, with nothing unobserved or left out between.
};

/// The steps of the job that these ports run together. Empty if their traffic has no period.
[[nodiscard]] std::vector<Phase> find_phases(std::span<const SendLog* const> logs);

/// The bursts that start within `window`.
[[nodiscard]] std::span<const Burst> bursts_in(const SendLog& log, Window window);

/// Whether the port was observed in all of `window`.
[[nodiscard]] bool covers(const SendLog& log, Window window);

}  // namespace rdmascope::steps

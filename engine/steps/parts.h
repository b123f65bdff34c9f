#pragma once

#include <span>
#include <vector>

#include "engine/steps/job.h"

namespace rdmascope::steps {

/// What one port did in one step. Times are nanoseconds from the step's start.
struct Part {
  float start = 0;
  float end = 0;     ///< Of its data.
  float last = 0;    ///< Of the trickle that followed.
  float waited = 0;  ///< Of its last ACKs, which show how long it waited for the others.
  float bytes = 0;
  float peak = 0;  ///< Bytes a second.
  float sample = 0;
  float longest = 0;  ///< Of its bursts.

  /// False if it sent nothing, or was not observed throughout.
  [[nodiscard]] bool known() const noexcept { return bytes > 0; }
  [[nodiscard]] float length() const noexcept { return end - start; }
};

/// A port that takes part in the job.
struct Member {
  PortId id = 0;
  std::size_t host = 0;     ///< Hosts are numbered from 0.
  std::vector<Part> parts;  ///< By step.
};

/// Fills in each step's straggler, the members' standings, the job's comparison and its delays.
void find_stragglers(Job& job, std::span<const Member> members, double least_lag, std::optional<Nanos> clock_error_ns);

}  // namespace rdmascope::steps

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/poll/backoff.h"
#include "engine/poll/stream_set.h"

namespace rdmascope::poll {

/// Tells the user what is wrong with one device: each thing once, not once a poll.
class DeviceLog {
 public:
  void warn(const std::string& message);

  /// Why sources cannot serve. Routine refusals are mentioned only if their source was named.
  void report_refusals(const Device& device, const std::vector<plan::SourceSurvey>& surveys,
                       const plan::Request& request);
  /// A period that was asked for and cannot be honoured, and large changes in that of a fast stream.
  void report_period(const StreamEntry& entry, double firmware_share, Nanos now);
  /// Reads that have failed since the last call.
  void report_faults(Stream& stream);

 private:
  struct Logged {
    Nanos period_ns;
    Backoff backoff;
  };

  void report_asked_period(const StreamEntry& entry, double firmware_share);

  std::set<std::string> said_;
  std::map<std::string, Logged> periods_;  ///< By stream.
};

}  // namespace rdmascope::poll

#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/plan/inventory.h"
#include "engine/plan/request.h"
#include "engine/poll/lineup.h"

namespace rdmascope::poll {

/// Tells the user what is wrong with one device: each thing once, not once a poll.
class Notices {
 public:
  void warn(const std::string& message);

  /// Why sources cannot serve. Routine refusals are mentioned only if their source was named.
  void report_refusals(const Device& device, const std::vector<plan::SourceSurvey>& surveys,
                       const plan::Request& request);
  /// If the period that the user asked for is more than the source can honour.
  void report_period(const Running& running);
  /// Reads that have failed since the last call.
  void report_faults(Stream& stream);

 private:
  std::set<std::string> said_;
};

}  // namespace rdmascope::poll

#pragma once

#include <string>
#include <vector>

#include "apps/explain/words.h"

namespace rdmascope::explain {

struct Explanation {
  std::string headline;               ///< What happened, in a few plain words.
  std::vector<std::string> evidence;  ///< Whole sentences.
  std::string advice;                 ///< What to check next.
};

/// Without evidence.
[[nodiscard]] Explanation describe(analysis::Cause cause);
[[nodiscard]] Explanation describe(const analysis::Episode& episode, const rate::PortInfo& port);
/// A condition of a live port.
[[nodiscard]] Explanation describe(const analysis::Finding& condition, const rate::PortInfo& port);
[[nodiscard]] Explanation describe(const analysis::Finding& finding, const analysis::Report& report);

/// A sentence on the senders that a finding held back, and on how sure that is. Empty if there are none.
[[nodiscard]] std::string peers_of(const analysis::Finding& finding, const analysis::Report& report);

/// "4 episodes on 4 of 5 ports", "1 finding on 2 ports", "Nothing found on 2 ports".
[[nodiscard]] std::string verdict_of(const analysis::Report& report);
/// Sentences on what limits the findings.
[[nodiscard]] std::vector<std::string> notes_of(const analysis::Report& report);

/// What the counters let the analysis look at, and what they did not. Each is a phrase.
struct Coverage {
  std::vector<std::string> examined;
  std::vector<std::string> not_examined;
};
[[nodiscard]] Coverage coverage_of(const analysis::Report& report);

/// For a terminal: findings first, then the ports, then what limits them.
[[nodiscard]] std::string to_text(const analysis::Report& report);
/// Only the findings, and all of them.
[[nodiscard]] std::string findings_to_text(const analysis::Report& report);
/// One JSON object, without the plots. doc/formats.md lists its keys.
[[nodiscard]] std::string to_json(const analysis::Report& report);

}  // namespace rdmascope::explain

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/report.h"

/// Is this host fit for a job?
namespace rdmascope::check {

struct Criteria {
  analysis::Severity fail_on = analysis::Severity::warning;
  std::uint64_t min_ports = 1;
};

struct PortVerdict {
  analysis::PortId id = 0;
  std::optional<analysis::Severity> severity;  ///< Of its worst finding.
  std::vector<analysis::Cause> kinds;          ///< Of all its findings.
  std::vector<std::string> unchecked;          ///< What could not be read, as phrases.
  bool blind = false;  ///< Its device did not answer, or shows neither its state nor its errors.
};

struct Verdict {
  analysis::Report report;  ///< With the findings on the host's own health, and none on congestion.
  Criteria criteria;
  std::vector<PortVerdict> ports;     ///< By name.
  std::vector<std::string> failures;  ///< Devices that did not answer.
  std::size_t ports_up = 0;

  [[nodiscard]] bool fails(std::optional<analysis::Severity> severity) const { return severity >= criteria.fail_on; }
  /// Whether something was found that fails the check.
  [[nodiscard]] bool unfit() const;
  [[nodiscard]] bool passed() const { return !unfit() && failures.empty(); }
};

[[nodiscard]] Verdict judge(analysis::Report report, std::vector<std::string> failures, const Criteria& criteria);

/// One line, which can serve as the reason for draining a node.
[[nodiscard]] std::string summary_of(const Verdict& verdict);
[[nodiscard]] std::string to_text(const Verdict& verdict);
[[nodiscard]] std::string to_json(const Verdict& verdict);

}  // namespace rdmascope::check

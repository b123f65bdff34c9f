#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/analysis/analyzer.h"

/// What `events` prints: a line of JSON for each episode that ends, and for each finding that begins, changes or ends.
namespace rdmascope::events {

class EventLog {
 public:
  enum class Only : std::uint8_t { anything, episodes, findings };

  EventLog(const analysis::Parameters& parameters, Only only);

  [[nodiscard]] FrameSink& sink() { return analyzer_; }
  /// Call it often. Twice a second it draws each port's findings from its last minute.
  void tick(Nanos monotonic);
  /// Ends the episodes under way, and gives the findings that have not been given yet.
  void finish();
  /// The lines since the last call.
  [[nodiscard]] std::string take_lines();

 private:
  struct Port {
    std::deque<analysis::Episode> recent;
    std::map<analysis::Cause, analysis::Severity> given;
    std::map<analysis::Cause, analysis::Severity> last_seen;
    std::uint64_t frames_seen = 0;
  };
  /// A burst that has just begun may look like another cause, so a change must last for two looks. Not so at the end.
  enum class Look : bool { routine, last };

  void add(const analysis::Episode& episode);
  [[nodiscard]] analysis::Report recent_report(const rate::PortInfo& info, const std::vector<analysis::Episode>& open);
  [[nodiscard]] analysis::Report sibling_report(std::span<const rate::PortId> ids) const;
  [[nodiscard]] std::vector<rate::PortId> ports_being_read() const;
  void review(const rate::PortInfo& info, const analysis::Report& own, const analysis::Report& siblings, Look look);
  void review_ports(std::span<const rate::PortId> ids, Look look);

  analysis::Parameters parameters_;
  Only only_;
  std::map<rate::PortId, Port> ports_;
  std::string lines_;
  Nanos next_look_ = 0;
  analysis::Analyzer analyzer_;
};

}  // namespace rdmascope::events

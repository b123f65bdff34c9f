#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "apps/doctor/findings.h"
#include "apps/doctor/refresh.h"
#include "engine/model/source.h"
#include "engine/plan/timed_read.h"
#include "engine/simd/extender.h"

namespace rdmascope::doctor {

/// One offer, opened and read for the sake of measuring it.
class Probe {
 public:
  using Totals = std::vector<std::optional<std::uint64_t>>;

  /// One that would not open is no error: it has a problem to report.
  Probe(Schema schema, const Offer& offer, double firmware_share);

  /// Reads each of one source's probes once, side by side.
  static void read_all(std::vector<Probe>& probes);
  /// Reads them for `length`, within the budget, which that many `devices` share.
  static void sample(std::vector<Probe>& probes, Nanos length, std::size_t devices);

  /// Keeps the latest totals. A counter that has been missing or reset has none.
  void snapshot();
  [[nodiscard]] const std::vector<Totals>& snapshots() const { return snapshots_; }

  /// From the first snapshot to the last.
  [[nodiscard]] Nanos observed_for() const { return last_snapshot_at_ - first_snapshot_at_; }

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] SourceFinding finding() const;

 private:
  void take(const plan::TimedRead& read);

  Schema schema_;
  std::string suffix_;
  Burden burden_;
  double firmware_share_;
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<simd::Extender> extender_;
  std::string problem_;
  unsigned failures_in_a_row_ = 0;
  std::vector<Nanos> costs_;
  std::vector<RefreshEstimate> refreshes_;
  std::vector<Flags> flags_seen_;
  std::vector<Totals> snapshots_;
  Nanos first_snapshot_at_ = 0;
  Nanos last_snapshot_at_ = 0;
};

}  // namespace rdmascope::doctor

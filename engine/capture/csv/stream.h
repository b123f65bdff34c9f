#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/capture/csv/columns.h"
#include "engine/model/frame.h"
#include "engine/model/schema.h"
#include "engine/simd/extender.h"

namespace rdmascope::capture::csv {

struct Row {
  Real time = 0;       ///< In the file's unit, which its first rows may have to show.
  FrameHeader header;  ///< All but its time.
  std::vector<std::uint64_t> values;
  std::vector<Flags> flags;
};

/// One stream's rows on their way to becoming frames.
class Stream {
 public:
  /// With an origin for each counter, the cells are another sampler's readings, which may wrap, saturate or reset.
  /// With none they are our own totals, which pass unchanged.
  Stream(Schema schema, std::vector<Origin> origins);

  /// Fills in the row's missing values from the last row, and holds it.
  void hold(Row row);
  /// Whether the held rows could have been sampled if their times are in `unit`.
  [[nodiscard]] bool plausible(Nanos unit) const;
  /// Makes the schema final from the held rows: finds the period and the widths, drops the counters that were always
  /// empty, and chooses among rivals.
  void settle(Nanos unit);
  /// The held rows as frames, valid until the next call.
  [[nodiscard]] FrameBlock release(Nanos unit);

  /// Whether the row has a value for a counter that settle() dropped.
  [[nodiscard]] bool outgrown_by(const Row& row) const;
  /// Sentences about the columns that cannot be running totals, or that disagree with one another.
  [[nodiscard]] std::vector<std::string> doubts() const;

  [[nodiscard]] bool has_rivals() const;
  [[nodiscard]] bool own() const noexcept { return origins_.empty(); }
  [[nodiscard]] const Schema& schema() const noexcept { return schema_; }
  [[nodiscard]] std::size_t held() const noexcept { return held_.size(); }
  /// Null before the first.
  [[nodiscard]] const Row* last() const noexcept { return last_.values.empty() ? nullptr : &last_; }

 private:
  struct Rival {
    std::vector<std::size_t> counters;
    double growth = 0;  ///< In the role's unit.
  };
  /// For each role, the one that is believed first.
  [[nodiscard]] std::map<std::string, std::vector<Rival>> rivals() const;
  [[nodiscard]] Real median_step() const;
  void extend(const FrameHeader& header, std::uint64_t* values, Flags* flags);

  Schema schema_;
  // These three are in the order of a row's values.
  std::vector<Origin> origins_;
  std::vector<double> growth_;
  std::vector<bool> filled_;
  std::vector<std::size_t> places_;     ///< Where each of the schema's counters is in a row.
  std::vector<std::uint64_t> suspect_;  ///< For each of those, the frames with a reset or an impossible increase.
  std::uint64_t extended_ = 0;
  std::unique_ptr<simd::Extender> extender_;
  Row last_;
  std::vector<Row> held_;
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
};

}  // namespace rdmascope::capture::csv

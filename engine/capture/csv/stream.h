#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/frame.h"
#include "engine/model/schema.h"
#include "engine/simd/extender.h"

namespace rdmascope::capture::csv {

/// One stream's rows on their way to becoming frames.
class Stream {
 public:
  /// What the cells are.
  enum class Kind : bool {
    totals,    ///< Ours, under a schema that the file gave: they pass unchanged.
    readings,  ///< Another sampler's, which may wrap, saturate or reset.
  };
  struct Row {
    FrameHeader header;
    std::vector<std::uint64_t> values;
    std::vector<Flags> flags;
  };

  /// `columns` says where each of the schema's counters is in the table.
  Stream(Kind kind, Schema schema, std::vector<std::size_t> columns);

  /// Fills in the row's missing values from the last row, and holds it.
  void hold(Row& row);

  /// For readings, once enough rows are held: finds the period and the widths, and drops the counters that were always
  /// empty. The schema is final from here on.
  void settle();

  /// The held rows as frames, valid until the next call on this stream.
  [[nodiscard]] FrameBlock release();

  /// The counters that have fallen or leapt so often that they cannot be running totals over nanoseconds.
  [[nodiscard]] std::vector<std::string> implausible_counters() const;

  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  [[nodiscard]] const Schema& schema() const noexcept { return schema_; }
  [[nodiscard]] const std::vector<std::size_t>& columns() const noexcept { return columns_; }
  [[nodiscard]] std::size_t held() const noexcept { return released_ ? 0 : headers_.size(); }
  /// As it was in the file. Empty before the first.
  [[nodiscard]] const std::optional<Row>& last() const noexcept { return last_; }

 private:
  void keep_only(const std::vector<bool>& keep);
  void extend(std::size_t row);

  Kind kind_;
  Schema schema_;
  std::vector<std::size_t> columns_;
  std::unique_ptr<simd::Extender> extender_;
  std::optional<Row> last_;
  std::vector<FrameHeader> headers_;
  std::vector<std::uint64_t> values_;
  std::vector<Flags> flags_;
  bool released_ = false;
  std::uint64_t extended_ = 0;
  std::vector<std::uint64_t> doubts_;  ///< For each counter, the rows with a reset or an impossible increase.
};

}  // namespace rdmascope::capture::csv

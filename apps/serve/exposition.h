#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

namespace rdmascope::serve {

enum class MetricType : std::uint8_t { counter, gauge, histogram };

struct Metric {
  std::string_view name;
  MetricType type;
  std::string_view help;
};

/// A series' labels, escaped.
class Labels {
 public:
  Labels() = default;
  Labels(std::initializer_list<std::pair<std::string_view, std::string_view>> labels);
  [[nodiscard]] Labels with(std::string_view name, std::string_view value) const;
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void append(std::string_view name, std::string_view value);
  std::string text_;
};

/// A page in Prometheus' text format. Series may be added in any order. Of two with one name and the same labels only
/// the first is kept, since Prometheus would refuse the second.
class Exposition {
 public:
  /// `decimal` is written as it is, so that a 64-bit value loses nothing on this side.
  void add(const Metric& metric, const Labels& labels, std::string_view decimal);
  void add(const Metric& metric, const Labels& labels, std::uint64_t value);
  void add(const Metric& metric, const Labels& labels, double value);

  /// `weights` has one for each upper bound, and one more for the rest. They are not cumulative.
  void add_histogram(const Metric& metric, const Labels& labels, std::span<const double> bounds,
                     std::span<const double> weights, double sum);

  /// Takes out the metrics whose names match.
  void drop(const std::string& glob);

  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string lines;
    std::unordered_set<std::string> series;
  };

  /// Where the lines of a new series go; null if there is one like it already.
  std::string* begin_series(const Metric& metric, const Labels& labels);

  std::map<std::string, Family, std::less<>> families_;
};

}  // namespace rdmascope::serve

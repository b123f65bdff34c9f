#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>
#include <vector>

namespace rdmascope::steps {

/// Of an even number of items, the lower of the middle two: so of two ports, the one that is ahead is the measure.
/// 0 if there are none.
template <class Items, class Value = std::identity>
[[nodiscard]] auto median(const Items& items, Value value = {}) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Value&, decltype(*items.begin())>>> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(std::invoke(value, item));
  if (values.empty()) values.emplace_back();
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The upper of the middle two, for values of which more is better.
template <class Items, class Value = std::identity>
[[nodiscard]] auto upper_median(const Items& items, Value value = {}) {
  return -median(items, [&](const auto& item) { return -std::invoke(value, item); });
}

/// Whether two amounts differ by at most `share` of the larger.
template <class T>
[[nodiscard]] bool alike(T a, T b, double share) {
  return static_cast<double>(std::abs(a - b)) <= share * static_cast<double>(std::max(a, b));
}

}  // namespace rdmascope::steps

#include "engine/model/roles.h"

#include <algorithm>
#include <map>
#include <set>

namespace rdmascope {

std::vector<RoleSum> role_sums(std::span<const Counter> counters, PartialRoles partial) {
  std::map<std::string, RoleSum> sums;
  for (std::uint32_t i = 0; i < counters.size(); ++i) {
    const Counter& counter = counters[i];
    if (counter.role.empty() || (counter.rank == kPartialRank && partial == PartialRoles::omit)) continue;
    RoleSum& sum = sums[counter.role];
    if (sum.counters.empty() || counter.rank < counters[sum.counters.front()].rank) {
      sum = {.role = counter.role,
             .unit = counter.unit,
             .scale = counter.scale,
             .gauge = counter.behaviour == Behaviour::gauge,
             .partial = counter.rank == kPartialRank,
             .counters = {i}};
    } else if (counter.rank == counters[sum.counters.front()].rank && counter.scale == sum.scale) {
      sum.counters.push_back(i);
    }
  }
  std::vector<RoleSum> result;
  for (auto& [role, sum] : sums) result.push_back(std::move(sum));
  return result;
}

std::string scaled_decimal(Wide total, Scale scale) {
  constexpr int kMostDecimals = 12;
  total *= scale.multiplier;
  std::string text;
  for (Wide whole = total / scale.divisor; whole != 0 || text.empty(); whole /= 10) {
    text += static_cast<char>('0' + static_cast<int>(whole % 10));
  }
  std::reverse(text.begin(), text.end());
  auto rest = static_cast<std::uint64_t>(total % scale.divisor);
  if (rest != 0) text += '.';
  for (int i = 0; rest != 0 && i < kMostDecimals; ++i, rest = rest * 10 % scale.divisor) {
    text += static_cast<char>('0' + rest * 10 / scale.divisor);
  }
  return text;
}

std::vector<Counter> subset(std::span<const Counter> all, const std::vector<bool>& keep) {
  std::set<std::pair<std::string, std::uint8_t>> broken;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!keep[i] && !all[i].role.empty()) broken.emplace(all[i].role, all[i].rank);
  }
  // Partial counters of one role are added up, so only those of one original rank may keep the role.
  std::map<std::string, std::uint8_t> partial_rank;
  std::vector<Counter> kept;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!keep[i]) continue;
    Counter& counter = kept.emplace_back(all[i]);
    if (!broken.contains({counter.role, counter.rank})) continue;
    if (partial_rank.try_emplace(counter.role, counter.rank).first->second != counter.rank) counter.role.clear();
    counter.rank = kPartialRank;
  }
  return kept;
}

}  // namespace rdmascope

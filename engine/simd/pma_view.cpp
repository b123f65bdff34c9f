#include "engine/simd/pma_view.h"

#include <algorithm>
#include <limits>

#include "engine/model/roles.h"
#include "engine/simd/kernels.h"

namespace rdmascope::simd {

PmaViewer::PmaViewer(std::span<const Counter> counters) {
  const std::vector<RoleSum> roles = role_sums(counters);
  for (std::size_t i = 0; i < kPmaFields.size(); ++i) {
    const PmaField& field = kPmaFields[i];
    const auto own = std::ranges::find(counters, field.counter, &Counter::name);
    const auto role = std::ranges::find(roles, field.role, &RoleSum::role);
    // A 64-bit twin, as in counters_ext, goes on counting when the 32-bit one has stuck.
    const bool wider_twin = own != counters.end() && role != roles.end() &&
                            counters[role->counters[0]].bits > own->bits &&
                            counters[role->counters[0]].behaviour == Behaviour::saturates;
    if (own != counters.end() && !wider_twin) {
      summands_[i] = {static_cast<std::uint32_t>(own - counters.begin())};
    } else if (role != roles.end()) {
      summands_[i] = role->counters;
      shifts_[i] = field.words && role->scale.multiplier == 1 ? 2 : 0;
    }
    if (own != counters.end()) native_ |= 1U << i;
    maxima_[i] = std::numeric_limits<std::uint32_t>::max() >> (32 - field.bits);
  }
}

const PmaView& PmaViewer::view(const std::uint64_t* totals, const std::uint64_t* origins, const Flags* flags) noexcept {
  view_.known = 0;
  for (std::size_t i = 0; i < kPmaFields.size(); ++i) {
    Wide sum = 0;
    bool known = !summands_[i].empty();
    for (const std::uint32_t counter : summands_[i]) {
      sum += totals[counter] - origins[counter];
      known &= (flags[counter] & kMissing) == 0;
    }
    wide_[i] = known ? static_cast<std::uint64_t>(std::min<Wide>(sum, std::numeric_limits<std::uint64_t>::max())) : 0;
    view_.known |= static_cast<std::uint32_t>(known) << i;
  }
  saturate(kPmaFields.size(), wide_.data(), shifts_.data(), maxima_.data(), narrow_.data());
  std::copy_n(narrow_.data(), kPmaFields.size(), view_.values.begin());
  return view_;
}

std::optional<std::uint64_t> PmaViewer::extended(std::size_t field) const noexcept {
  if ((view_.known >> field & 1U) == 0) return std::nullopt;
  return wide_[field] >> shifts_[field];
}

}  // namespace rdmascope::simd

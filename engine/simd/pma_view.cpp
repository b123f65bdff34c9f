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
    std::vector<Candidate>& candidates = candidates_[i];
    if (own != counters.end()) candidates.push_back({{static_cast<std::uint32_t>(own - counters.begin())}});
    if (role != roles.end()) {
      const Counter& first = counters[role->counters[0]];
      // The role comes first if the driver never fills the field, which then has no role; or if it is a 64-bit twin, as
      // in counters_ext, which goes on counting when the 32-bit one has stuck.
      const bool better = own != counters.end() &&
                          (own->role.empty() || (first.bits > own->bits && first.behaviour == Behaviour::saturates));
      const std::uint8_t shift = field.words && role->scale.multiplier == 1 ? 2 : 0;
      candidates.insert(better ? candidates.begin() : candidates.end(), {role->counters, shift});
    }
    usable_[i] = candidates.size();
    maxima_[i] = std::numeric_limits<std::uint32_t>::max() >> (32 - field.bits);
  }
}

const PmaView& PmaViewer::view(const std::uint64_t* totals, const std::uint64_t* origins, const Flags* flags) noexcept {
  const auto failed = [flags](std::uint32_t counter) { return (flags[counter] & kMissing) != 0; };
  view_.known = 0;
  for (std::size_t i = 0; i < kPmaFields.size(); ++i) {
    wide_[i] = 0;
    for (std::size_t choice = 0; choice < usable_[i]; ++choice) {
      const Candidate& candidate = candidates_[i][choice];
      if (std::ranges::any_of(candidate.summands, failed)) continue;
      Wide sum = 0;
      for (const std::uint32_t counter : candidate.summands) sum += totals[counter] - origins[counter];
      wide_[i] = static_cast<std::uint64_t>(std::min<Wide>(sum, std::numeric_limits<std::uint64_t>::max()));
      shifts_[i] = candidate.shift;
      usable_[i] = choice + 1;
      view_.known |= 1U << i;
    }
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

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
  plan_gather();
}

/// Each summand joins a step that loads its vector of totals and has its field's lane free, or opens a new one.
void PmaViewer::plan_gather() {
  const std::size_t lanes = narrower_.lanes;
  std::vector<std::vector<std::int64_t>> sources;
  const auto add_step = [&](std::size_t from) {
    steps_.push_back({static_cast<std::uint32_t>(from)});
    sources.emplace_back(lanes, -1);
  };
  for (std::size_t first = 0; first < PmaView::kFields; first += lanes) {
    const std::size_t first_step = steps_.size();
    for (std::size_t field = first; field < std::min(first + lanes, PmaView::kFields); ++field) {
      if (candidates_[field].empty()) continue;
      shifts_[field] = candidates_[field][0].shift;
      for (const std::uint32_t counter : candidates_[field][0].summands) {
        const std::size_t from = counter - counter % lanes;
        std::size_t step = first_step;
        while (step < steps_.size() && (steps_[step].from != from || sources[step][field - first] >= 0)) ++step;
        if (step == steps_.size()) add_step(from);
        sources[step][field - first] = static_cast<std::int64_t>(counter - from);
      }
    }
    if (steps_.size() == first_step) add_step(0);
    steps_.back().last = true;
  }
  shuffles_ = LaneArray<std::uint64_t>(2 * lanes * steps_.size());
  for (std::size_t i = 0; i < steps_.size(); ++i) narrower_.encode(sources[i].data(), &shuffles_[2 * lanes * i]);
  plan_ = {steps_, shuffles_.data(), bases_.data(), shifts_.data(), maxima_.data()};
}

const PmaView& PmaViewer::view(const std::uint64_t* totals, const std::uint64_t* origins, const Flags* flags) noexcept {
  // From here an unflagged total takes decades to reach the kernel's limit.
  constexpr std::uint64_t kFarFromOverflow = std::uint64_t{1} << 60;
  const auto failed = [flags](std::uint32_t counter) { return (flags[counter] & kMissing) != 0; };
  known_ = 0;
  plan_holds_ = true;
  for (std::size_t i = 0; i < kPmaFields.size(); ++i) {
    wide_[i] = 0;
    plan_holds_ &= candidates_[i].empty() || std::ranges::none_of(candidates_[i][0].summands, failed);
    for (std::size_t choice = 0; choice < usable_[i]; ++choice) {
      const Candidate& candidate = candidates_[i][choice];
      if (std::ranges::any_of(candidate.summands, failed)) continue;
      Wide sum = 0;
      bases_[i] = 0;
      for (const std::uint32_t counter : candidate.summands) {
        sum += totals[counter] - origins[counter];
        bases_[i] += origins[counter];
      }
      wide_[i] = static_cast<std::uint64_t>(std::min<Wide>(sum, std::numeric_limits<std::uint64_t>::max()));
      plan_holds_ &= wide_[i] < kFarFromOverflow;
      wide_[i] >>= candidate.shift;
      usable_[i] = choice + 1;
      known_ |= 1U << i;
    }
    output_.view.values[i] = static_cast<std::uint32_t>(std::min(wide_[i], maxima_[i]));
  }
  output_.view.known = known_;
  return output_.view;
}

std::optional<std::uint64_t> PmaViewer::extended(std::size_t field) const noexcept {
  return (known_ >> field & 1U) != 0 ? std::optional(wide_[field]) : std::nullopt;
}

}  // namespace rdmascope::simd

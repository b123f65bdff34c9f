#include "engine/simd/kernels.h"

#include <algorithm>
#include <bit>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/simd/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rdmascope::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<std::uint64_t>;
using V = hn::Vec<D>;

template <bool kAdd>
HWY_INLINE V apply_increase(V increase, std::uint64_t* totals) {
  const V total = hn::Load(D(), totals);
  hn::Store(kAdd ? hn::Add(total, increase) : hn::Sub(total, increase), D(), totals);
  return increase;
}

/// Adds the increases, or takes them back. Returns the bits of them that are not ordinary.
template <bool kAdd>
HWY_INLINE V fast_pass(const FastLanes lanes, const std::uint64_t* HWY_RESTRICT raw,
                       const std::uint64_t* HWY_RESTRICT previous, std::uint64_t* HWY_RESTRICT totals) {
  const std::size_t width = hn::Lanes(D());
  const std::size_t plain_end = lanes.plain == lanes.count ? lanes.count : lanes.plain - lanes.plain % width;
  V odd = hn::Zero(D());
  std::size_t i = 0;
#pragma GCC unroll 4
  for (; i < plain_end; i += width) {
    const V increase = apply_increase<kAdd>(hn::Sub(hn::Load(D(), raw + i), hn::Load(D(), previous + i)), totals + i);
    odd = hn::Or(odd, hn::And(increase, hn::Load(D(), lanes.excess + i)));
  }
  for (; i < lanes.count; i += width) {
    const V reading = hn::Load(D(), raw + i);
    const V before = hn::And(hn::Load(D(), previous + i), hn::Load(D(), lanes.kept + i));
    const V increase = apply_increase<kAdd>(hn::Sub(reading, before), totals + i);
    const V at_top = hn::VecFromMask(D(), hn::Eq(reading, hn::Load(D(), lanes.tops + i)));
    odd = hn::Or(odd, hn::And(increase, hn::Or(hn::Load(D(), lanes.excess + i), at_top)));
  }
  return odd;
}

bool add_fast(const FastLanes& lanes, const std::uint64_t* raw, const std::uint64_t* previous,
              std::uint64_t* totals) noexcept {
  if (HWY_LIKELY(hn::AllTrue(D(), hn::Eq(fast_pass<true>(lanes, raw, previous, totals), hn::Zero(D()))))) return true;
  fast_pass<false>(lanes, raw, previous, totals);
  return false;
}

AddFast own_add_fast() { return add_fast; }

/// All ones in those lanes of the vector at `i` that belong to `run`.
HWY_INLINE V lanes_of(const Run& run, std::size_t i) {
  const std::size_t before = run.begin > i ? run.begin - i : 0;
  const std::size_t inside = std::min<std::size_t>(run.end - i, hn::Lanes(D()));
  return hn::VecFromMask(D(), hn::AndNot(hn::FirstN(D(), before), hn::FirstN(D(), inside)));
}

struct Arrays {
  const std::uint64_t* HWY_RESTRICT raw;
  const std::uint64_t* HWY_RESTRICT previous;
  std::uint64_t* HWY_RESTRICT totals;
};

/// One vector of a run. It decides nothing: it ORs the increases into `added`, which is then at least the
/// largest of them, and into `events` the borrows of wraps or the readings that have just reached their maximum.
template <Behaviour kBehaviour>
HWY_INLINE void add_vector(Arrays arrays, std::size_t i, V inside, V mask, V& added, V& events) {
  const V raw = hn::Load(D(), arrays.raw + i);
  const V total = hn::Load(D(), arrays.totals + i);
  V increase = hn::Zero(D());
  if constexpr (kBehaviour == Behaviour::wraps) {
    const V difference = hn::And(hn::Sub(raw, hn::Load(D(), arrays.previous + i)), inside);
    increase = hn::And(difference, mask);
    events = hn::Or(events, difference);
  } else if constexpr (kBehaviour == Behaviour::gauge) {
    increase = hn::And(hn::Sub(raw, total), inside);
  } else {
    increase =
        hn::And(kBehaviour == Behaviour::saturates ? hn::Sub(raw, hn::Load(D(), arrays.previous + i)) : raw, inside);
    events = hn::Or(events, hn::IfThenElseZero(hn::Eq(raw, mask), increase));
  }
  added = hn::Or(added, increase);
  hn::Store(hn::Add(total, increase), D(), arrays.totals + i);
}

HWY_INLINE bool any_above(V values, std::uint64_t bound) {
  return !hn::AllFalse(D(), hn::Gt(values, hn::Set(D(), bound)));
}

/// Above this a wrapping counter's increase is impossible, or could as well be a decrease.
HWY_INLINE std::uint64_t plain_increase(const Run& run, Nanos elapsed) {
  return run.behaviour == Behaviour::wraps ? std::min(run.limit(elapsed), run.mask / 2) : run.limit(elapsed);
}

/// True if the run has to be sifted. Loads stay aligned: a vector that two runs share is visited by both, masked.
template <Behaviour kBehaviour>
HWY_INLINE bool add_run(Arrays arrays, const Run& run, Nanos elapsed) {
  const std::size_t width = hn::Lanes(D());
  const V mask = hn::Set(D(), run.mask);
  const std::size_t whole_end = run.end - run.end % width;
  V added = hn::Zero(D());
  V events = hn::Zero(D());
  std::size_t i = run.begin - run.begin % width;
  if (i != run.begin) {
    add_vector<kBehaviour>(arrays, i, lanes_of(run, i), mask, added, events);
    i += width;
  }
  for (; i < whole_end; i += width) add_vector<kBehaviour>(arrays, i, hn::Set(D(), ~0ULL), mask, added, events);
  if (i < run.end) add_vector<kBehaviour>(arrays, i, lanes_of(run, i), mask, added, events);

  if constexpr (kBehaviour == Behaviour::gauge) return false;
  if (any_above(added, plain_increase(run, elapsed))) return true;
  if constexpr (kBehaviour != Behaviour::wraps) return any_above(events, 0);
  return any_above(added, run.small_wrap) && any_above(events, run.mask);
}

/// ORs `value` into bytes[lane] for each lane that is set in `lanes`.
HWY_INLINE void mark(V lanes, std::uint8_t value, std::uint8_t* bytes) {
  const hn::Rebind<std::uint8_t, D> narrow;
  const auto marks = hn::And(hn::TruncateTo(narrow, lanes), hn::Set(narrow, value));
  hn::StoreU(hn::Or(hn::LoadU(narrow, bytes), marks), narrow, bytes);
}

/// Goes over a run again, lane by lane but still in vectors: flags saturation, and marks all that is not a plain
/// increase or an expected wrap. It may mark too much, never too little. True if it changed anything.
HWY_NOINLINE bool sift_run(const Batch& batch, const Run& run) {
  const std::size_t width = hn::Lanes(D());
  const V mask = hn::Set(D(), run.mask);
  const V plain = hn::Set(D(), plain_increase(run, batch.elapsed_ns));
  // A wrap surprises if increase * recent_ns > recent growth * kSurpriseFactor * elapsed. Shifts stand in for both
  // products, rounded towards surprise.
  const int scale = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(batch.recent_ns))) + 1 -
                    static_cast<int>(std::bit_width(static_cast<std::uint64_t>(kSurpriseFactor * batch.elapsed_ns)));
  V changed = hn::Zero(D());
  for (std::size_t i = run.begin - run.begin % width; i < run.end; i += width) {
    const V inside = lanes_of(run, i);
    const V raw = hn::Load(D(), batch.raw + i);
    V increase = run.behaviour == Behaviour::clears_on_read ? raw : hn::Sub(raw, hn::Load(D(), batch.previous + i));
    V rare = hn::Zero(D());
    if (run.behaviour == Behaviour::wraps) {
      const auto wrapped = hn::Gt(increase, mask);
      increase = hn::And(increase, mask);
      const V growth =
          hn::Sub(hn::Sub(hn::Load(D(), batch.totals + i), increase), hn::Load(D(), batch.recent_totals + i));
      const auto expected = hn::Gt(hn::ShiftRightSame(growth, std::clamp(scale, 0, 63)),
                                   hn::ShiftRightSame(increase, std::clamp(-scale, 0, 63)));
      const auto large = hn::Gt(increase, hn::Set(D(), run.small_wrap));
      rare = hn::VecFromMask(D(), hn::AndNot(expected, hn::And(wrapped, large)));
    } else {
      const V saturated = hn::IfThenElseZero(hn::Eq(raw, mask), inside);
      mark(saturated, kSaturated, batch.flags + i);
      changed = hn::Or(changed, saturated);
    }
    rare = hn::And(hn::Or(rare, hn::VecFromMask(D(), hn::Gt(increase, plain))), inside);
    mark(rare, 1, batch.rare + i);
    changed = hn::Or(changed, rare);
  }
  return any_above(changed, 0);
}

bool advance_runs(const Batch& batch) {
  const Arrays arrays{batch.raw, batch.previous, batch.totals};
  const Nanos elapsed = batch.elapsed_ns;
  bool changed = false;
  for (const Run& run : batch.runs) {
    bool suspect = false;
    if (run.behaviour == Behaviour::wraps) {
      suspect = add_run<Behaviour::wraps>(arrays, run, elapsed);
    } else if (run.behaviour == Behaviour::saturates) {
      suspect = add_run<Behaviour::saturates>(arrays, run, elapsed);
    } else if (run.behaviour == Behaviour::clears_on_read) {
      suspect = add_run<Behaviour::clears_on_read>(arrays, run, elapsed);
    } else {
      suspect = add_run<Behaviour::gauge>(arrays, run, elapsed);
    }
    if (HWY_UNLIKELY(suspect)) changed |= sift_run(batch, run);
  }
  return changed;
}

#if HWY_TARGET == HWY_SCALAR
using Halves = D;
#else
// Most instruction sets shuffle only 32-bit lanes across a whole vector.
using Halves = hn::Repartition<std::uint32_t, D>;
#endif

void encode_shuffle(const std::int64_t* sources, std::uint64_t* shuffle) noexcept {
  const std::size_t width = hn::Lanes(D());
  for (std::size_t lane = 0; lane < width; ++lane) {
    const auto low = static_cast<std::uint64_t>(2 * std::max<std::int64_t>(sources[lane], 0));
    shuffle[lane] = HWY_TARGET == HWY_SCALAR ? 0 : (low + 1) << 32 | low;
    shuffle[width + lane] = sources[lane] < 0 ? 0 : ~std::uint64_t{0};
  }
}

void narrow_fields(const FieldPlan& given, const std::uint64_t* HWY_RESTRICT totals,
                   std::uint32_t* HWY_RESTRICT fields) noexcept {
  const FieldPlan plan = given;
  const hn::RebindToSigned<D> with_sign;  // Most instruction sets compare only those.
  const hn::Rebind<std::uint32_t, D> narrow;
  const std::size_t width = hn::Lanes(D());
  const std::uint64_t* shuffle = plan.shuffles;
  V sum = hn::Zero(D());
  std::size_t i = 0;
  for (const GatherStep step : plan.steps) {
    const auto order = hn::IndicesFromVec(Halves(), hn::BitCast(Halves(), hn::Load(D(), shuffle)));
    const auto moved = hn::TableLookupLanes(hn::BitCast(Halves(), hn::Load(D(), totals + step.from)), order);
    sum = hn::Add(sum, hn::And(hn::BitCast(D(), moved), hn::Load(D(), shuffle + width)));
    shuffle += 2 * width;
    if (!step.last) continue;
    const V wide = hn::Shr(hn::Sub(sum, hn::Load(D(), plan.bases + i)), hn::Load(D(), plan.shifts + i));
    const auto field = hn::Min(hn::BitCast(with_sign, wide), hn::BitCast(with_sign, hn::Load(D(), plan.maxima + i)));
    hn::StoreU(hn::TruncateTo(narrow, hn::BitCast(D(), field)), narrow, fields + i);
    sum = hn::Zero(D());
    i += width;
  }
}

Narrower own_narrower() { return {hn::Lanes(D()), encode_shuffle, narrow_fields}; }

}  // namespace rdmascope::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rdmascope::simd {

HWY_EXPORT(own_add_fast);
HWY_EXPORT(advance_runs);
HWY_EXPORT(own_narrower);

AddFast choose_add_fast() noexcept { return HWY_DYNAMIC_DISPATCH(own_add_fast)(); }

bool advance(const Batch& batch) noexcept { return HWY_DYNAMIC_DISPATCH(advance_runs)(batch); }

Narrower choose_narrower() noexcept { return HWY_DYNAMIC_DISPATCH(own_narrower)(); }

}  // namespace rdmascope::simd
#endif

#include "pmd/bar/reset_memory.h"

namespace rdmascope::pmd::bar {

void ResetWatch::watch(std::uint32_t offset) {
  const std::scoped_lock lock(memory_->mutex_);
  cells_.push_back(&memory_->cells_[offset]);
}

void ResetWatch::note_reset() noexcept {
  for (auto* cell : cells_) cell->reset_since.store(true);
}

void ResetWatch::note_outage() noexcept {
  for (auto* cell : cells_) cell->outage_since.store(true);
}

void ResetWatch::remember(std::span<const std::uint64_t> raw) noexcept {
  for (std::size_t i = 0; i < cells_.size(); ++i) cells_[i]->reading.store(raw[i], std::memory_order_relaxed);
}

bool ResetWatch::restarted(std::uint32_t resets, std::span<const std::uint64_t> raw,
                           std::span<const std::uint8_t> errors) noexcept {
  bool device_says_so = resets_.value_or(resets) != resets;
  resets_ = resets;
  // A restart takes every count down, and a wrap only one.
  int fallen_less_kept = 0;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    ResetMemory::Cell& cell = *cells_[i];
    const bool counted_a_reset = cell.resets.exchange(resets) != resets;
    const bool seen_resetting = cell.reset_since.exchange(false);
    const bool was_away = cell.outage_since.exchange(false);
    if (cell.ever_read.exchange(true)) device_says_so |= counted_a_reset || seen_resetting;
    if (errors[i] != 0) continue;
    const std::uint64_t before = cell.reading.exchange(raw[i]);
    if (was_away && before != 0) fallen_less_kept += raw[i] < before ? 1 : -1;
  }
  return device_says_so || fallen_less_kept > 0;
}

}  // namespace rdmascope::pmd::bar

#include "engine/poll/clock.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <bit>
#include <fstream>
#include <limits>
#include <string>

namespace rdmascope::poll {
namespace {

/// The kernel watches the TSC across CPUs and power states, and gives it up if it is unsound. Under a hypervisor it
/// may prefer a paravirtual clock all the same, so there the CPU's own word counts.
bool cycle_counter_is_sound() {
#if defined(__x86_64__)
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  if (source == "hpet" || source == "acpi_pm") return false;
  constexpr unsigned kPowerLeaf = 0x80000007;
  constexpr unsigned kInvariantTsc = 1U << 8;
  unsigned unused = 0;
  unsigned features = 0;
  return source == "tsc" ||
         (__get_cpuid(kPowerLeaf, &unused, &unused, &unused, &features) != 0 && (features & kInvariantTsc) != 0);
#else
  return true;
#endif
}

/// The tightest of several tries, since any one may be interrupted.
Observation observe(bool counts_cycles) {
  Observation best;
  Nanos best_width = std::numeric_limits<Nanos>::max();
  for (int attempt = 0; attempt < 8; ++attempt) {
    const Nanos before = monotonic_now();
    const std::uint64_t cycles = rte_rdtsc_precise();
    const Nanos unix_time = unix_now();
    const Nanos width = monotonic_now() - before;
    if (width >= best_width) continue;
    best_width = width;
    const Nanos middle = before + width / 2;
    best = {.ticks = counts_cycles ? cycles : static_cast<std::uint64_t>(middle),
            .monotonic = middle,
            .unix_time = unix_time};
  }
  return best;
}

Discipline first_calibration(bool counts_cycles) {
  constexpr Nanos kBaseline = 5 * kMillisecond;
  const Observation first = observe(counts_cycles);
  while (monotonic_now() < first.monotonic + kBaseline) sleep_for(kBaseline);
  return {first, observe(counts_cycles)};
}

}  // namespace

Clock::Clock() : counts_cycles_(cycle_counter_is_sound()), discipline_(first_calibration(counts_cycles_)) { publish(); }

const Timebase& Clock::calibrate() {
  discipline_.update(observe(counts_cycles_));
  publish();
  return discipline_.timebase();
}

void Clock::publish() noexcept {
  const std::uint64_t version = version_.load(std::memory_order_relaxed) + 1;
  const auto words = std::bit_cast<std::array<std::uint64_t, kWords>>(discipline_.timebase());
  // A reader that sees one of these words also sees the version before, and so knows that its copy was being reused.
  // Pairs with the acquire fence in LocalClock::reload().
  std::atomic_thread_fence(std::memory_order_release);
  for (std::size_t i = 0; i < kWords; ++i) copies_[version % 2][i].store(words[i], std::memory_order_relaxed);
  version_.store(version, std::memory_order_release);  // Pairs with the acquire load in LocalClock::reload().
}

void LocalClock::reload() noexcept {
  std::array<std::uint64_t, Clock::kWords> words{};
  do {
    version_ = clock_->version_.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = clock_->copies_[version_ % 2][i].load(std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_acquire);
  } while (clock_->version_.load(std::memory_order_relaxed) != version_);
  timebase_ = std::bit_cast<Timebase>(words);
}

}  // namespace rdmascope::poll

#include "pmd/bar/reader.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <optional>
#include <utility>
#include <vector>

namespace rdmascope::pmd::bar {
namespace {

using Address = const std::byte*;

/// What a load returns when nobody answers it.
template <class Word>
constexpr Word kAllOnes = ~Word{0};

/// Neighbours in the frame that have the same width.
struct Run {
  std::size_t count = 0;
  std::uint64_t mask = 0;  ///< The bits above a counter's width are reserved, and need not be zero.

  [[nodiscard]] bool wide() const noexcept { return mask > kAllOnes<std::uint32_t>; }
};

/// What both kinds of reader share: the addresses, and the device's word on whether to believe them.
class Reader : public Driver {
 public:
  [[nodiscard]] std::string explain(ReadResult failure) const final {
    return std::string(describe(static_cast<Health>(failure.detail)));
  }

 protected:
  Reader(std::shared_ptr<const Mapping> bar, StatusRegister status, std::span<const Location> locations)
      : bar_(std::move(bar)), status_address_(bar_->base() + status.offset), status_(status) {
    bar_->require(status.offset + sizeof(std::uint32_t));
    for (const auto [offset, bits] : locations) {
      bar_->require(offset + (bits > 32 ? 8 : 4));
      addresses_.push_back(bar_->base() + offset);
      const std::uint64_t mask = kAllOnes<std::uint64_t> >> (64 - bits);
      if (runs_.empty() || runs_.back().mask != mask) runs_.push_back({.mask = mask});
      ++runs_.back().count;
    }
  }

  /// Calls `visit` with each register's place in the frame, and its run.
  void for_each_register(auto visit) const noexcept {
    std::size_t i = 0;
    for (const Run run : runs_) {
      for (const std::size_t end = i + run.count; i < end; ++i) visit(i, run);
    }
  }

  [[nodiscard]] std::uint32_t load_status() const noexcept {
    // Device memory is read in order anyway. This holds memory that stands for it to the same rule on Arm.
    std::atomic_thread_fence(std::memory_order_acquire);
    const auto status = load<std::uint32_t>(status_address_);
    std::atomic_thread_fence(std::memory_order_acquire);
    return status;
  }

  [[nodiscard]] static ReadResult failure(Health health) noexcept {
    return {.outcome = health == Health::revoked ? Outcome::gone : Outcome::failed,
            .error = static_cast<std::uint16_t>(health == Health::resetting ? EAGAIN : ENODEV),
            .detail = static_cast<std::uint32_t>(health)};
  }

  std::shared_ptr<const Mapping> bar_;
  Address status_address_;
  std::vector<Address> addresses_;
  std::vector<Run> runs_;
  StatusRegister status_;
};

/// For counters that wrap.
///
/// One status load a frame is enough, because each frame's also opens the next: if it shows no reset under way and the
/// same count of resets as the last, none fell in between. Anything unusual goes to read_carefully().
class WrappingReader final : public Reader {
 public:
  WrappingReader(std::shared_ptr<const Mapping> bar, const Family& family, std::span<const Location> locations,
                 std::shared_ptr<ResetMemory> memory)
      : Reader(std::move(bar), family.status, locations),
        watched_(family.status.resetting | family.status.reset_count),
        in_halves_(family.access == Access::halves),
        watch_(std::move(memory)) {
    for (const Location& location : locations) watch_.watch(location.offset);
  }

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
    if (fast_ && load_runs(raw.data()) && (load_status() & watched_) == resets_ && !bar_->revoked()) [[likely]] {
      if (++frames_ % kFramesBetweenMemories == 0) [[unlikely]] {
        watch_.remember(raw);
      }
      return {};
    }
    return read_carefully(raw, errors);
  }

 private:
  static constexpr unsigned kFramesBetweenMemories = 32;

  /// False at the first all-ones: a device can drop out and be back before the status is read.
  template <class Word>
  [[nodiscard]] static bool load_run(const Address* from, std::uint64_t* to, Run run) noexcept {
    // One comparison catches both all-ones and reserved bits that are set.
    const auto plain = static_cast<Word>(std::min<std::uint64_t>(run.mask, kAllOnes<Word> - 1));
#pragma GCC unroll 8
    for (std::size_t i = 0; i < run.count; ++i) {
      Word value = load<Word>(from[i]);
      if (value > plain) [[unlikely]] {
        if (value == kAllOnes<Word>) return false;
        value &= run.mask;
      }
      to[i] = value;
    }
    return true;
  }

  [[nodiscard]] bool load_runs(std::uint64_t* to) const noexcept {
    const Address* from = addresses_.data();
    for (const Run run : runs_) {
      if (!(run.wide() ? load_run<std::uint64_t>(from, to, run) : load_run<std::uint32_t>(from, to, run))) return false;
      from += run.count;
      to += run.count;
    }
    return true;
  }

  /// High, low, high: right whether or not the low half latches the high one, and however long the thread stalls.
  [[nodiscard]] static std::optional<std::uint64_t> load_halves(Address address) noexcept {
    constexpr int kAttempts = 4;
    auto high = load<std::uint32_t>(address + 4);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      std::atomic_thread_fence(std::memory_order_acquire);
      const auto low = load<std::uint32_t>(address);
      std::atomic_thread_fence(std::memory_order_acquire);
      const std::uint32_t earlier_high = std::exchange(high, load<std::uint32_t>(address + 4));
      if (high != earlier_high) continue;
      if (high == kAllOnes<std::uint32_t>) break;
      if (low != kAllOnes<std::uint32_t> || load<std::uint32_t>(address) == low) return std::uint64_t{high} << 32 | low;
    }
    return std::nullopt;
  }

  /// All-ones is a count only in a register that is 32 bits wide, and only if a second load agrees.
  [[nodiscard]] std::optional<std::uint64_t> load_checked(Address address, Run run) const noexcept {
    if (run.wide() && in_halves_) return load_halves(address);
    if (run.wide()) {
      const auto value = load<std::uint64_t>(address);
      return value != kAllOnes<std::uint64_t> ? std::optional(value) : std::nullopt;
    }
    auto value = load<std::uint32_t>(address);
    if (value == kAllOnes<std::uint32_t>) value = load<std::uint32_t>(address);
    return value != kAllOnes<std::uint32_t> || value == run.mask ? std::optional<std::uint64_t>(value) : std::nullopt;
  }

  /// Asks the status register, and notes any trouble for the next good frame to judge.
  [[nodiscard]] Health check() noexcept {
    const std::uint32_t status = load_status();
    const Health health = health_of(*bar_, status_, status);
    if (health == Health::well) {
      resets_ = status & watched_;
    } else if (health == Health::resetting) {
      watch_.note_reset();
    } else {
      watch_.note_outage();
    }
    return health;
  }

  /// The status first, so that a device in trouble is left alone, then each register, then the status again.
  [[gnu::noinline]] ReadResult read_carefully(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept {
    fast_ = false;
    if (const Health before = check(); before != Health::well) return failure(before);
    const std::uint32_t resets_before = resets_;

    ReadResult result;
    for_each_register([&](std::size_t i, Run run) {
      if (const auto value = load_checked(addresses_[i], run)) {
        raw[i] = *value & run.mask;
      } else {
        errors[i] = EIO;
        result.outcome = Outcome::partial;
      }
    });
    if (const Health after = check(); after != Health::well) return failure(after);
    if (resets_ != resets_before) return failure(Health::resetting);

    result.reset = watch_.restarted(resets_, raw, errors);
    fast_ = !in_halves_ && result.outcome == Outcome::complete;
    return result;
  }

  std::uint32_t watched_;
  std::uint32_t resets_ = 0;  ///< The watched bits when the device was last well.
  bool fast_ = false;         ///< The last frame was whole, so its status load can open this one.
  bool in_halves_;
  std::uint8_t frames_ = 0;
  ResetWatch watch_;
};

/// For counters that clear when read. No register may be loaded twice, so there are no second opinions: all-ones from a
/// device whose status is alive is a counter that stuck at its maximum.
class DrainingReader final : public Reader {
 public:
  DrainingReader(std::shared_ptr<const Mapping> bar, const Family& family, std::span<const Location> locations)
      : Reader(std::move(bar), family.status, locations) {}

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> /*errors*/) noexcept override {
    // A device that came back in mid-frame would leave all-ones in the first values, so ask before as well as after.
    if (const Health before = health_of(*bar_, status_, load_status()); before != Health::well) return failure(before);
    for_each_register([&](std::size_t i, Run run) {
      raw[i] = load<std::uint32_t>(addresses_[i]);
      // The high half comes last, since loading it clears both.
      if (run.wide()) raw[i] |= std::uint64_t{load<std::uint32_t>(addresses_[i] + 4)} << 32;
    });
    const Health after = health_of(*bar_, status_, load_status());
    return after == Health::well ? ReadResult{} : failure(after);
  }
};

}  // namespace

Health health_of(const Mapping& bar, StatusRegister status, std::uint32_t reading) noexcept {
  if (bar.revoked()) return Health::revoked;
  if (reading == kAllOnes<std::uint32_t>) return Health::silent;
  return (reading & status.resetting) != 0 ? Health::resetting : Health::well;
}

std::string_view describe(Health health) {
  switch (health) {
    case Health::revoked:
      return "the kernel took the BAR away (SIGBUS): the device was removed, or a driver claimed it and the kernel "
             "was not booted with iomem=relaxed";
    case Health::silent:
      return "the device does not answer (its status register reads all-ones): it is asleep, in error recovery or "
             "unplugged";
    case Health::resetting:
      return "the device is being reset";
    case Health::well:
      break;
  }
  return "a register reads all-ones";
}

std::unique_ptr<Driver> open_reader(std::shared_ptr<const Mapping> bar, const Family& family,
                                    std::span<const Location> locations, std::shared_ptr<ResetMemory> memory) {
  if (family.access == Access::draining) return std::make_unique<DrainingReader>(std::move(bar), family, locations);
  return std::make_unique<WrappingReader>(std::move(bar), family, locations, std::move(memory));
}

}  // namespace rdmascope::pmd::bar

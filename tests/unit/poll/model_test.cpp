// The engine from its driver interface to a ring's reader and its rates, in made-up time, against a device whose true
// counts are known. RDMASCOPE_MODEL_STEPS and RDMASCOPE_MODEL_SEED choose a longer or another run.
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "engine/poll/stream.h"
#include "engine/ring/files.h"
#include "engine/ring/reader.h"
#include "tests/unit/poll/model_device.h"
#include "tests/unit/poll/model_rates.h"

namespace rdmascope::model {
namespace {

struct Tally {
  std::uint64_t exact = 0;      ///< Values whose increase was the true one.
  std::uint64_t explained = 0;  ///< Not so, and a flag said why.
  std::uint64_t invisible = 0;  ///< Not so, and no reader could have known.
  std::uint64_t doubted = 0;    ///< Exact, and called uncertain all the same.
  std::uint64_t missing = 0;
  std::uint64_t wraps = 0;
  std::uint64_t handovers = 0;
  std::uint64_t peaks = 0;  ///< Intervals whose rate may be shown as a peak.
};

class World {
 public:
  World(std::uint64_t seed, const ring::Directory& directory, Tally& tally)
      : dice_(seed), directory_(directory), tally_(tally), rates_(dice_, tally.peaks) {
    for (const Counter& counter : every_kind_of_counter()) lanes_.push_back({.device = Register(counter, dice_)});
    open();
  }
  ~World() {
    for (const Lane& lane : lanes_) tally_.wraps += lane.device.wraps;
  }

  /// Whatever may happen between two reads, then a read, then a look at the frame.
  void step() {
    if (!stream_->in_flight()) {
      for (Lane& lane : lanes_) lane.answered = false;
      pass(std::max<Nanos>(stream_->due() - now_, 0) + (dice_.one_in(300) ? stall() : 0));
      if (dice_.one_in(400)) reset(dice_.one_in(2));
      if (dice_.one_in(200)) outage_ = 1 + dice_.below(dice_.one_in(10) ? 5 : 2);
      if (dice_.one_in(500)) change_budget();
      if (gone_ || dice_.one_in(1000)) hand_over(gone_ || dice_.one_in(2));
    }
    stream_->step(clock_, now_);
    while (reader_->next({&header_, values_.data(), flags_.data()})) check_frame();
  }

 private:
  struct Lane {
    Register device;
    std::optional<std::uint64_t> total;  ///< In its last frame with a value.
    std::uint64_t truth = 0;             ///< Likewise.
    bool answered = false;               ///< The latest read gave it a reading.
  };

  class Wire final : public Driver {
   public:
    explicit Wire(World& world) : world_(world) {}
    ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
      return world_.read(raw, errors);
    }

   private:
    World& world_;
  };

  Nanos stall() { return static_cast<Nanos>(dice_.of_any_size(37)); }  // Up to two minutes.

  void pass(Nanos time) { clock_ = poll::LocalClock(now_ += time); }

  /// As a card's budget does when the cost of a read changes.
  void change_budget() {
    const Nanos period = std::min(kMicrosecond << dice_.below(17), stream_->longest_safe_period());
    stream_->set_pace({period, 200, PeriodLimit::firmware}, 1 / static_cast<double>(1 + dice_.below(8)));
  }

  void reset(bool announced) {
    for (Lane& lane : lanes_) {
      lane.device.count_until(now_, dice_);
      if (announced || dice_.one_in(2)) lane.device.reset();
    }
    reset_to_tell_ |= announced;
  }

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) {
    if (!std::exchange(pending_, false)) read_start_ = now_;
    pass(100 + (dice_.one_in(1000) ? stall() : 0));
    pending_ = dice_.one_in(50);
    if (pending_) return {.outcome = Outcome::pending};
    for (std::uint64_t& rubbish : raw) rubbish = ~std::uint64_t{0};
    gone_ = dice_.one_in(5000);
    if (gone_) return {.outcome = Outcome::gone, .error = ENODEV};
    if (outage_ != 0) {
      --outage_;
      return {.outcome = Outcome::failed, .error = EIO};
    }

    for (Lane& lane : lanes_) lane.device.count_until(now_, dice_);
    pass(100 + (dice_.one_in(1000) ? stall() : 0));
    ReadResult result{.reset = std::exchange(reset_to_tell_, false)};
    const bool flaky = dice_.one_in(30);
    for (std::size_t i = 0; i < raw.size(); ++i) {
      const std::size_t lane = order_[i];
      told_[lane] |= result.reset;
      if (flaky && dice_.one_in(3)) {
        errors[i] = EIO;
        result.outcome = Outcome::partial;
      } else {
        lanes_[lane].answered = true;
        raw[i] = lanes_[lane].device.read(read_start_, now_, std::exchange(told_[lane], false), dice_);
      }
    }
    return result;
  }

  /// With another period, and the counters in another order.
  void open() {
    constexpr std::array kPeriods{kMicrosecond, 100 * kMicrosecond, 10 * kMillisecond, 100 * kMillisecond};
    Schema schema{.name = "nic/1/model", .rate_bps = kRateBps, .period_ns = kPeriods[dice_.below(kPeriods.size())]};
    const std::size_t turn = dice_.below(kCounters);
    for (std::size_t i = 0; i < kCounters; ++i) {
      order_[i] = (i + turn) % kCounters;
      schema.counters.push_back(lanes_[order_[i]].device.counter);
    }
    stream_.emplace(schema, std::make_unique<Wire>(*this));
    stream_->restore(memories_);
    stream_->start(directory_, {.bytes = 1, .first_seq = next_seq_});
    reader_.emplace(directory_.path() + "/" + ring::file_name_of(schema.name));
    rates_.begin_stream(schema);
  }

  /// To a new stream, as after a change of the link's rate or, if `replugged`, the device's removal and return.
  void hand_over(bool replugged) {
    ++tally_.handovers;
    stream_->save(memories_);
    pass(stall());
    if (dice_.one_in(4)) reset(dice_.one_in(2));
    if (replugged) {
      if (!dice_.one_in(3)) reset(true);  // Counters can outlive a driver.
      reset_to_tell_ = gone_ = false;
      told_.fill(true);
      for (auto& [name, memory] : memories_) memory.reset = true;
    }
    open();
  }

  void check_frame() {
    ASSERT_EQ(header_.seq, next_seq_++);
    ASSERT_GT(header_.time_ns, std::exchange(last_time_, header_.time_ns));
    Flags any = 0;
    for (std::size_t i = 0; i < kCounters; ++i) {
      any |= flags_[i];
      Lane& lane = lanes_[order_[i]];
      const char* const wrong = judge(lane, values_[i], flags_[i]);
      ASSERT_EQ(wrong, nullptr) << lane.device.counter.name << " in frame " << header_.seq << ": " << wrong
                                << ". It went from " << lane.total.value_or(0) << " to " << values_[i] << " with flags "
                                << int{lane.device.history.flags} << "; the true increase is "
                                << lane.device.truth - lane.truth;
      const bool missing = (flags_[i] & kMissing) != 0;
      rates_.note(lane.device.counter, header_.time_ns, missing ? 0 : values_[i] - lane.total.value_or(values_[i]),
                  !lane.device.history.invisible);
      if (missing) continue;
      lane.total = values_[i];
      lane.truth = lane.device.truth;
      lane.device.shown();
    }
    ASSERT_EQ(header_.flags, any);
    rates_.add(header_, values_, flags_);
  }

  /// What is wrong with a value, or null.
  const char* judge(Lane& lane, std::uint64_t total, Flags flags) {
    History& history = lane.device.history;
    history.flags |= flags & ~kMissing;
    const bool missing = (flags & kMissing) != 0;
    if (!missing && !lane.answered) return "a failed read has a value";
    if (missing && lane.answered && !history.broken) return "a sound reading was withheld";
    if (lane.device.counter.behaviour == Behaviour::gauge) {
      return missing || total == lane.device.truth ? nullptr : "a gauge is not its reading";
    }
    if (total < lane.total.value_or(0)) return "a total fell";
    tally_.missing += missing ? 1 : 0;
    if (missing || !lane.total) return nullptr;

    const std::uint64_t increase = total - *lane.total;
    const std::uint64_t true_increase = lane.device.truth - lane.truth;
    if (history.announced && (history.flags & kReset) == 0) return "a reset that the device told of has no flag";
    if (!history.broken && (history.flags & (kReset | kSaturated)) != 0) return "a false alarm";
    if (increase == true_increase) {
      ++((history.flags & kUncertain) != 0 ? tally_.doubted : tally_.exact);
      return nullptr;
    }
    if (!history.broken) return "sound readings gave a wrong total";
    if (history.invisible) {
      ++(history.flags == 0 ? tally_.invisible : tally_.explained);
      return nullptr;
    }
    if (history.flags == 0) return "a visible fault has no flag";
    ++tally_.explained;
    const bool may_exceed = (history.flags & kUncertain) != 0 || history.torn;
    return increase < true_increase || may_exceed ? nullptr : "counts were made up, and not called uncertain";
  }

  static constexpr std::size_t kCounters = 13;

  Dice dice_;
  const ring::Directory& directory_;
  Tally& tally_;
  RateCheck rates_;
  Nanos now_ = 1000 * kSecond;
  poll::LocalClock clock_{now_};

  std::vector<Lane> lanes_;
  std::array<std::size_t, kCounters> order_{};
  std::array<bool, kCounters> told_{};  ///< The engine has heard of a reset, and has had no reading of this one since.
  std::uint64_t outage_ = 0;            ///< How many more reads will fail.
  Nanos read_start_ = 0;
  bool pending_ = false;
  bool reset_to_tell_ = false;
  bool gone_ = false;

  poll::Stream::Memories memories_;
  std::optional<poll::Stream> stream_;
  std::optional<ring::Reader> reader_;
  FrameHeader header_;
  std::array<std::uint64_t, kCounters> values_{};
  std::array<Flags, kCounters> flags_{};
  std::uint64_t next_seq_ = 0;
  Nanos last_time_ = 0;
};

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const text = ::secure_getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : otherwise;
}

TEST(Model, TotalsNeverFallAndEqualTheTruthUnlessAFlagSaysWhy) {
  constexpr std::uint64_t kStepsInAWorld = 5000;
  const std::uint64_t first_seed = setting("RDMASCOPE_MODEL_SEED", 1);
  const std::uint64_t steps = setting("RDMASCOPE_MODEL_STEPS", 1'000'000);
  const auto directory = ring::Directory::make_private();
  Tally tally;
  for (std::uint64_t seed = first_seed; seed < first_seed + steps / kStepsInAWorld; ++seed) {
    World world(seed, *directory, tally);
    for (std::uint64_t step = 0; step < kStepsInAWorld; ++step) {
      world.step();
      ASSERT_FALSE(HasFatalFailure()) << "RDMASCOPE_MODEL_SEED=" << seed << ", step " << step;
    }
  }
  std::printf(
      "%lu steps: %lu exact increases, %lu more called uncertain, %lu wraps, %lu missing, %lu explained by a flag, %lu "
      "invisible; %lu hand-overs; %lu rates checked\n",
      steps, tally.exact, tally.doubted, tally.wraps, tally.missing, tally.explained, tally.invisible, tally.handovers,
      tally.peaks);
  // Flags and excuses must not be what lets it pass, and the faults must have happened.
  EXPECT_GT(tally.exact, 3 * (tally.explained + tally.missing));
  EXPECT_GT(tally.exact, 200 * tally.doubted);
  EXPECT_GT(tally.exact, 200 * tally.invisible);
  for (const std::uint64_t count : {tally.wraps, tally.missing, tally.explained, tally.handovers, tally.peaks}) {
    EXPECT_GT(count, steps / 2000);
  }
}

}  // namespace
}  // namespace rdmascope::model

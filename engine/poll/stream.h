#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/prefetch.h"
#include "engine/model/driver.h"
#include "engine/model/pace.h"
#include "engine/model/schema.h"
#include "engine/poll/backoff.h"
#include "engine/poll/clock.h"
#include "engine/poll/pacer.h"
#include "engine/ring/writer.h"
#include "engine/simd/extender.h"
#include "engine/simd/pma_view.h"

namespace rdmascope::poll {

/// One port read through one source at one period: driver, extender and ring in a row. One thread steps it.
class Stream {
 public:
  /// Totals by counter name, kept while a stream is closed.
  using Memories = std::map<std::string, simd::Extender::Memory>;

  /// What the poller leaves for the supervisor, since it cannot log. Any thread may read it.
  struct Health {
    std::atomic<ReadResult> last_failure{};
    std::atomic<bool> failing{false};   ///< Its reads have failed for a while.
    std::atomic<bool> outdated{false};  ///< The driver has gone, or its counters have changed.
    std::atomic<bool> has_counter_errors{false};
    std::vector<std::atomic<std::uint8_t>> counter_errors;
  };

  /// Totals since its start, kept only while a budget applies.
  struct Usage {
    std::int64_t reads = 0;
    Nanos busy_ns = 0;
    std::int64_t reads_with_traffic = 0;
  };

  /// `driver` reads `schema.counters`.
  Stream(Schema schema, std::unique_ptr<Driver> driver);

  /// Goes on from an earlier stream's totals. Before the first step.
  void restore(const Memories& memories);
  /// Flags each counter's first value as uncertain. After restore().
  void doubt_first_values() noexcept { extender_.note_doubt(); }
  /// Once no thread steps it any more.
  void save(Memories& memories) const;

  /// Makes its ring. By default the first step is due at once.
  void start(const ring::Directory& directory, ring::Writer::Options options, Nanos first_due = 0);

  // For its manager's thread, before or after the start.
  /// `pace` is that of its reads, and `share` limits the time that they take. Without a share the period stays.
  void set_pace(Pace pace, double share) noexcept;
  /// That of its frames.
  [[nodiscard]] Pace pace() const noexcept { return pace_; }
  [[nodiscard]] Usage usage() const noexcept;

  /// When step() should next be called, in steady time.
  [[nodiscard]] Nanos due() const noexcept { return pacer_.due(); }
  /// Whether a request is out. If so, step() is called again after each wait().
  [[nodiscard]] bool in_flight() const noexcept { return phase_ != Phase::idle; }
  void wait(Nanos monotonic_deadline) noexcept { driver_->wait(monotonic_deadline); }

  /// Reads, extends and publishes. `now` has just been read from `clock`.
  void step(const LocalClock& clock, Nanos now) noexcept;

  /// For a poller with more streams than its cache holds: what a step needs of this object, then what that points to.
  void prefetch_self() const noexcept {
    prefetch(this,
             static_cast<std::size_t>(reinterpret_cast<const char*>(&extender_) - reinterpret_cast<const char*>(this)) +
                 kHotBytes);
    prefetch(&writer_, kHotBytes);
  }
  void prefetch_frame() const noexcept {
    prefetch(driver_.get(), kHotBytes);
    extender_.prefetch_frame();
    writer_->prefetch_slot();
  }

  [[nodiscard]] const Schema& schema() const noexcept { return schema_; }
  /// Shorter than the schema's period if a counter could otherwise wrap unseen.
  [[nodiscard]] Nanos read_period() const noexcept { return read_period_.load(std::memory_order_relaxed); }
  [[nodiscard]] Nanos longest_safe_period() const noexcept { return extender_.shortest_wrap() / 4; }
  [[nodiscard]] bool counts_traffic() const noexcept { return !traffic_counters_.empty(); }
  [[nodiscard]] ring::Writer& writer() noexcept { return *writer_; }
  [[nodiscard]] const Driver& driver() const noexcept { return *driver_; }
  [[nodiscard]] Health& health() noexcept { return health_; }

 private:
  static constexpr std::size_t kHotBytes = 192;  ///< Each part keeps what an ordinary step uses at its front.

  enum class Phase : std::uint8_t { idle, queued, pending };

  [[nodiscard]] std::int64_t reads_per_frame() const;
  void charge(Nanos end, double share) noexcept;
  Flags extend_troubled(ReadResult result, Nanos end) noexcept;
  void note_failure(ReadResult result, Nanos now) noexcept;
  Flags carry_flags(Flags any, bool publishing) noexcept;
  void publish(const LocalClock& clock, Nanos end, Flags any) noexcept;

  Pacer pacer_;
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<simd::PmaViewer> pma_;
  Phase phase_ = Phase::idle;
  bool troubled_ = false;  ///< The last read failed.
  std::atomic<double> share_{0};
  Nanos read_start_ = 0;
  Nanos last_unix_ = 0;
  std::int64_t reads_per_frame_ = 1;
  std::int64_t reads_to_frame_ = 1;
  std::uint64_t missed_ = 0;
  simd::Extender extender_;
  std::optional<ring::Writer> writer_;
  simd::LaneArray<Flags> carried_;  ///< The flags of the reads between two frames.

  std::atomic<Nanos> read_period_{0};
  std::atomic<std::int64_t> reads_{0};
  std::atomic<Nanos> busy_ns_{0};
  std::atomic<std::int64_t> reads_with_traffic_{0};
  std::vector<std::size_t> traffic_counters_;
  std::uint64_t traffic_ = 0;
  Nanos wanted_period_;
  Pace pace_;

  unsigned failures_ = 0;
  Nanos failing_since_ = 0;
  bool gone_ = false;
  Backoff backoff_;
  Schema schema_;
  Health health_;
};

}  // namespace rdmascope::poll

#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "engine/owners/psn.h"
#include "engine/owners/scheduler.h"
#include "engine/owners/streams.h"

namespace rdmascope::owners {

/// A reading of a port's own packet counters.
struct PortSample {
  Nanos covers_ns = 0;  ///< It has every packet up to this time,
  Nanos taken_ns = 0;   ///< and none from after this one.
  std::uint64_t tx = 0;
  std::uint64_t rx = 0;
};

/// Extends the PSNs of one port's QPs, and adds them up by process. A reading waits until the port's own counters have
/// passed it, since they say how far a PSN can have moved.
class Tally {
 public:
  /// Beyond these, processes are counted together.
  static constexpr std::size_t kMostProcesses = 256;

  struct Account {
    Process process;
    std::uint64_t id = 0;  ///< Never used again.
    Row row;
    Nanos held_at = 0;                         ///< When it last had a QP.
    Sequenced sequenced = Sequenced::neither;  ///< The most that any of its QPs was.
    std::uint64_t wraps_flagged = 0;
  };

  /// Until a PSN has been seen to move, counts are missing unless the driver is `known_to_count`.
  explicit Tally(bool known_to_count) : counts_(known_to_count) {}

  void add(Sighting sighting) { waiting_.push_back(std::move(sighting)); }
  void add(const PortSample& sample);
  /// The port's counters failed, were reset or are gone: the next sample does not go on from the last.
  void break_samples();
  void set_rate(std::uint64_t rate_bps) { rate_bps_ = rate_bps; }
  /// Counts the readings that need wait no longer.
  void settle(Nanos now);

  /// Brings the accounts' gauges and flags up to date, drops those that have long had no QP, and returns the port's
  /// row.
  [[nodiscard]] Row close_frame(Nanos now, const std::optional<Scheduler::Listed>& listed);
  /// By identity_of() their process.
  [[nodiscard]] const std::map<Process, Account>& accounts() const { return accounts_; }

 private:
  struct Queue {
    QueueReading mark;  ///< With the furthest PSNs so far.
    Nanos read_at = 0;
    std::shared_ptr<const Process> owner;
    Account* account = nullptr;
    unsigned rewinds = 0;  ///< Readings in a row that were behind the mark.
  };
  struct Sample : PortSample {
    std::uint64_t explained = 0;  ///< `explained_` when the next sample came.
  };
  using Steps = std::array<PsnStep, 2>;

  [[nodiscard]] bool count(const Sighting& sighting, Nanos now);
  [[nodiscard]] std::optional<Steps> judge(const Queue& queue, const Sighting& sighting, Nanos now) const;
  [[nodiscard]] PacketBound bound(Nanos from, Nanos to, const Sample* after) const;
  void credit(Queue& queue, const Sighting& sighting, const Steps& steps, Nanos now);
  [[nodiscard]] Account& account_of(const Sighting& sighting, Nanos now);
  void close_accounts(Nanos now);

  std::uint64_t rate_bps_ = 0;
  bool counts_;
  std::deque<Sighting> waiting_;
  std::deque<Sample> samples_;
  bool samples_broken_ = false;
  std::uint64_t explained_ = 0;  ///< The packets of QPs that were read in quick succession.
  std::unordered_map<std::uint32_t, Queue> queues_;
  std::map<Process, Account> accounts_;
  std::uint64_t accounts_opened_ = 0;
  Row port_row_;
  std::optional<Nanos> first_listed_at_;
};

}  // namespace rdmascope::owners

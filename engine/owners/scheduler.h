#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "engine/base/nanos.h"
#include "engine/model/queues.h"

namespace rdmascope::owners {

/// A QP as it was at some moment from `from_ns` to `to_ns`.
struct Sighting {
  QueueReading reading;
  Nanos from_ns = 0;
  Nanos to_ns = 0;
  std::shared_ptr<const Process> owner;  ///< Null if the QP has gone.
};

/// Decides which of a device's QPs to read when, and reads them within a share of the time. Active QPs are read by
/// number each period, and all are listed every fifth period or when their count changes. Where the share does not
/// allow that, each kind of read gets half of it.
class Scheduler {
 public:
  /// The last listing that has ended.
  struct Listed {
    Nanos from_ns = 0;
    Nanos to_ns = 0;
    int error = 0;
    std::size_t unlisted = 0;  ///< The QPs that an error kept it from reaching.
  };

  Scheduler(QueueReader& reader, Nanos period, std::function<Nanos()> clock);

  /// Reads a few dozen QPs at most, if that is due and `share` allows it. Returns how long to wait for the next step.
  [[nodiscard]] Nanos step(double share, std::vector<Sighting>& seen);

  /// The time that it would like to spend in each period.
  [[nodiscard]] Nanos wanted_cost() const;
  [[nodiscard]] Nanos busy_ns() const { return busy_ns_; }
  [[nodiscard]] const std::optional<Listed>& listed() const { return listed_; }

 private:
  struct Queue {
    QueueReading last;
    Nanos read_at = 0;
    Nanos active_until = 0;
    bool in_line = false;
  };
  struct Turn {
    std::uint32_t number;
    Nanos due;
  };
  struct Listing {
    Nanos began_at = 0;
    Nanos call_from = 0;  ///< When the device read the QPs that the next call returns.
    Nanos call_to = 0;
    std::size_t queried = 0;
  };
  struct Known {
    std::shared_ptr<const Process> process;
    Nanos checked_at = 0;
    Nanos used_at = 0;
  };

  [[nodiscard]] bool listing_due(Nanos now);
  [[nodiscard]] std::size_t list_some(std::vector<Sighting>& seen);
  void end_listing(int error, Nanos now);
  [[nodiscard]] std::size_t read_active(std::vector<Sighting>& seen);
  [[nodiscard]] std::size_t read_unlisted(std::vector<Sighting>& seen);
  void read_one(std::uint32_t number, std::vector<Sighting>& seen);
  void note(QueueReading reading, Nanos from, Nanos to, std::vector<Sighting>& seen);
  [[nodiscard]] std::shared_ptr<const Process> owner_of(const Creator& creator, Nanos now);
  void charge(Nanos cost, std::size_t queried);

  QueueReader& reader_;
  const Nanos period_;
  const std::function<Nanos()> clock_;

  std::unordered_map<std::uint32_t, Queue> queues_;  ///< By number.
  std::deque<Turn> line_;                            ///< Those to be read by number.
  std::vector<std::uint32_t> unlisted_;  ///< Known, and not in the last listing. None of them is in the line.
  std::map<Creator, Known> owners_;
  std::optional<Listing> listing_;
  std::optional<Listed> listed_;
  Nanos list_at_ = 0;
  Nanos list_every_;
  Nanos count_at_ = 0;
  std::size_t count_ = 0;

  double credit_ns_ = 0;
  Nanos credited_at_;
  Nanos active_lead_ns_ = 0;  ///< How much more time the active QPs have had than the listing, while both waited.
  Nanos busy_ns_ = 0;
  Nanos recent_cost_ns_ = 100 * kMicrosecond;  ///< A guess at one command, until some are measured.
  std::size_t recent_queries_ = 1;
};

}  // namespace rdmascope::owners

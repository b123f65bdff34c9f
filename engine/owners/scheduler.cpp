#include "engine/owners/scheduler.h"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace rdmascope::owners {
namespace {

constexpr Nanos kPeriodsInListing = 5;
constexpr Nanos kLongestListingBackoff = 60 * kSecond;
constexpr Nanos kStaysActive = 5 * kSecond;
constexpr Nanos kCheckOwnerEvery = 5 * kSecond;  // A process can be moved to another cgroup.
constexpr std::size_t kFewQueues = 512;  // Among more, a new QP gets one more read, and must move to stay active.
constexpr std::size_t kReadsInStep = 16;
constexpr std::size_t kQueriesAveraged = 1024;
constexpr double kCreditWindow = 500 * kMillisecond;  // The time over which the share is an average.
constexpr Nanos kMostCharged = kSecond;               // So that one hung read does not stop the others for hours.
constexpr Nanos kCostMargin = 2;                      // For the listings that new QPs cause.

bool differs(const QueueReading& one, const QueueReading& other) {
  return one.send_psn != other.send_psn || one.receive_psn != other.receive_psn || one.creator != other.creator;
}

}  // namespace

Scheduler::Scheduler(QueueReader& reader, Nanos period, std::function<Nanos()> clock)
    : reader_(reader),
      period_(period),
      clock_(std::move(clock)),
      list_every_(kPeriodsInListing * period),
      credited_at_(clock_()) {}

Nanos Scheduler::step(double share, std::vector<Sighting>& seen) {
  const Nanos now = clock_();
  credit_ns_ += share * static_cast<double>(now - std::exchange(credited_at_, now));
  credit_ns_ = std::min(credit_ns_, share * kCreditWindow);
  if (share <= 0) return period_;
  if (credit_ns_ < 0) return static_cast<Nanos>(std::min(-credit_ns_ / share + 1, static_cast<double>(period_)));

  const bool list = listing_due(now);
  const bool active = !line_.empty() && line_.front().due <= now;
  if (!list && !active) return std::min({line_.empty() ? count_at_ : line_.front().due, list_at_, count_at_}) - now;
  const bool listing = list && (!active || active_lead_ns_ > 0);
  const std::size_t queried = listing ? list_some(seen) : read_active(seen);
  const Nanos cost = clock_() - now;
  charge(cost, queried);
  active_lead_ns_ = list && active ? active_lead_ns_ + (listing ? -1 : 1) * std::min(cost, kMostCharged) : 0;
  return 0;
}

void Scheduler::charge(Nanos cost, std::size_t queried) {
  busy_ns_ += cost;
  credit_ns_ -= static_cast<double>(std::min(cost, kMostCharged));
  recent_cost_ns_ += std::min(cost, kMostCharged);
  recent_queries_ += queried;
  if (recent_queries_ < kQueriesAveraged) return;
  recent_cost_ns_ /= 2;
  recent_queries_ /= 2;
}

Nanos Scheduler::wanted_cost() const {
  const auto queries = static_cast<Nanos>(line_.size() + count_ / kPeriodsInListing + 1);
  return kCostMargin * queries * recent_cost_ns_ / static_cast<Nanos>(recent_queries_);
}

bool Scheduler::listing_due(Nanos now) {
  if (listing_ || !unlisted_.empty()) return true;
  if (now >= count_at_) {
    count_at_ = now + period_;
    const std::size_t before = std::exchange(count_, reader_.count().value_or(queues_.size()));
    if (count_ != before && (!listed_ || listed_->error == 0)) list_at_ = now;
  }
  return now >= list_at_;
}

std::size_t Scheduler::list_some(std::vector<Sighting>& seen) {
  if (!unlisted_.empty()) return read_unlisted(seen);
  const Nanos from = clock_();
  if (!listing_) {
    const int error = reader_.begin_listing();
    listing_ = Listing{from, from, clock_()};
    if (error != 0) end_listing(error, clock_());
    return 0;
  }
  QueueReader::Batch batch = reader_.continue_listing();
  const Nanos to = clock_();
  for (QueueReading& reading : batch.queues) note(std::move(reading), listing_->call_from, listing_->call_to, seen);
  listing_ = Listing{listing_->began_at, from, to, listing_->queried + batch.queried};
  if (batch.last || batch.error != 0) end_listing(batch.error, to);
  return batch.queried;
}

void Scheduler::end_listing(int error, Nanos now) {
  const Listing ended = *std::exchange(listing_, std::nullopt);
  const std::size_t unreached = count_ > ended.queried ? count_ - ended.queried : 1;
  listed_ = Listed{ended.began_at, now, error, error != 0 ? unreached : 0};
  // The kernel logs each command that the firmware refuses.
  list_every_ = error != 0 ? std::min(2 * list_every_, kLongestListingBackoff) : kPeriodsInListing * period_;
  list_at_ = ended.began_at + list_every_;
  // A QP that was not listed may only have been skipped. Asking for one that has gone costs no command.
  for (const auto& [number, queue] : queues_) {
    if (queue.read_at < ended.began_at && !queue.in_line) unlisted_.push_back(number);
  }
  std::erase_if(owners_,
                [&](const auto& owner) { return owner.second.used_at < ended.began_at - kLongestListingBackoff; });
}

std::size_t Scheduler::read_unlisted(std::vector<Sighting>& seen) {
  std::size_t queried = 0;
  for (; queried < kReadsInStep && !unlisted_.empty(); ++queried) {
    read_one(unlisted_.back(), seen);
    unlisted_.pop_back();
  }
  return queried;
}

std::size_t Scheduler::read_active(std::vector<Sighting>& seen) {
  std::size_t queried = 0;
  for (const Nanos now = clock_(); queried < kReadsInStep && !line_.empty() && line_.front().due <= now; ++queried) {
    const std::uint32_t number = line_.front().number;
    line_.pop_front();
    queues_.at(number).in_line = false;
    read_one(number, seen);
  }
  return queried;
}

void Scheduler::read_one(std::uint32_t number, std::vector<Sighting>& seen) {
  const Queue& queue = queues_.at(number);
  const Nanos from = clock_();
  QueueReader::Batch batch = reader_.read(queue.last.port, number);
  const Nanos to = clock_();
  if (batch.error == ENOENT) {
    seen.push_back({queue.last, from, to});
    queues_.erase(number);
  }
  for (QueueReading& reading : batch.queues) note(std::move(reading), from, to, seen);
}

void Scheduler::note(QueueReading reading, Nanos from, Nanos to, std::vector<Sighting>& seen) {
  if (reading.port == 0) return;
  const auto [entry, added] = queues_.try_emplace(reading.number);
  Queue& queue = entry->second;
  if (from < queue.read_at) return;  // The listing read it ahead, and it has been read by number since.
  if (!added && reading.port != queue.last.port) seen.push_back({queue.last, from, to});
  // The kernel names the thread that made the QP, and nobody once that has ended.
  const Creator& before = queue.last.creator;
  if (reading.creator.task == 0 && before.domain && reading.creator.domain == before.domain) reading.creator = before;

  if (added ? count_ <= kFewQueues : differs(reading, queue.last)) queue.active_until = to + kStaysActive;
  queue.last = reading;
  queue.read_at = from;
  const Nanos now = clock_();
  const bool again = added || to < queue.active_until;
  if (again && !std::exchange(queue.in_line, true)) line_.push_back({reading.number, now + period_});
  std::shared_ptr<const Process> owner = owner_of(reading.creator, now);
  seen.push_back({std::move(reading), from, to, std::move(owner)});
}

std::shared_ptr<const Process> Scheduler::owner_of(const Creator& creator, Nanos now) {
  Known& known = owners_[creator];
  known.used_at = now;
  if (known.process && now - known.checked_at < kCheckOwnerEvery) return known.process;
  known.checked_at = now;
  Process found = reader_.identify(creator);
  // Once the thread has ended, its number may be another process's.
  const bool same = known.process && found.pid == known.process->pid && found.started == known.process->started;
  if (!known.process || (same && !found.command.empty())) known.process = std::make_shared<Process>(std::move(found));
  return known.process;
}

}  // namespace rdmascope::owners

#include "engine/owners/tally.h"

#include <algorithm>
#include <utility>

#include "engine/model/frame.h"

namespace rdmascope::owners {
namespace {

constexpr Nanos kWaitForPort = 2500 * kMillisecond;  // Some drivers refresh their counters once a second.
constexpr Nanos kQuickSuccession = 300 * kMillisecond;
constexpr Nanos kAccountLingers = 2 * kSecond;  // Readers need time to find the ring of a short-lived process.
constexpr std::size_t kMostSamples = 16384;

bool is_same_connection(const QueueReading& earlier, const QueueReading& later) {
  return earlier.creator == later.creator && earlier.peer == later.peer && earlier.sequenced == later.sequenced &&
         (later.failed || !earlier.failed) && (later.send_psn || !earlier.send_psn) &&
         (later.receive_psn || !earlier.receive_psn);
}

bool has_kind(const std::array<PsnStep, 2>& steps, PsnStep::Kind kind) {
  return steps[0].kind == kind || steps[1].kind == kind;
}

}  // namespace

void Tally::add(const PortSample& sample) {
  if (samples_.size() == kMostSamples) samples_.pop_front();
  samples_.push_back({sample, explained_});
}

void Tally::break_samples() {
  samples_broken_ |= !samples_.empty();
  samples_.clear();
}

void Tally::settle(Nanos now) {
  while (!waiting_.empty() && count(waiting_.front(), now)) waiting_.pop_front();
}

/// Without samples on both sides, only the line rate bounds it.
PacketBound Tally::bound(Nanos from, Nanos to, const Sample* after) const {
  const auto next = std::ranges::upper_bound(samples_, from, {}, &Sample::taken_ns);
  if (after == nullptr || next == samples_.begin()) {
    const double most = 2 * max_per_second({.unit = Unit::packets}, rate_bps_) * to_seconds(to - from);
    return {static_cast<std::uint64_t>(most), static_cast<std::uint64_t>(most)};
  }
  const Sample& before = *std::prev(next);
  const std::uint64_t all = after->tx - before.tx + after->rx - before.rx;
  // Whatever was explained after this sample was sent after `from`.
  const auto inside = std::ranges::lower_bound(samples_, from + kQuickSuccession, {}, &Sample::taken_ns);
  const std::uint64_t others = inside == samples_.end() ? 0 : explained_ - inside->explained;
  return {all, all - std::min(others, all)};
}

/// Nothing if it has to wait for the port's counters.
std::optional<Tally::Steps> Tally::judge(const Queue& queue, const Sighting& sighting, Nanos now) const {
  const auto steps_until = [&](const std::deque<Sample>::const_iterator& after) {
    const PacketBound most = bound(queue.read_at, sighting.to_ns, after == samples_.end() ? nullptr : &*after);
    const auto step = [&](std::optional<std::uint32_t> QueueReading::*psn, Way way) {
      return queue.mark.*psn ? step_between(*(queue.mark.*psn), *(sighting.reading.*psn), way, most) : PsnStep();
    };
    return Steps{step(&QueueReading::send_psn, Way::send), step(&QueueReading::receive_psn, Way::receive)};
  };
  const bool patient = !samples_.empty() && now - sighting.to_ns < kWaitForPort;
  const auto after = std::ranges::lower_bound(samples_, sighting.to_ns, {}, &Sample::covers_ns);
  if (after == samples_.end() && patient) return std::nullopt;
  const Steps steps = steps_until(after);
  if (after == samples_.end() || after == samples_.begin() || !has_kind(steps, PsnStep::Kind::restarted)) return steps;

  // Counters that have not moved may be an old copy, and are believed only once they do or never will.
  const Sample& last = *std::prev(after);
  const auto moved =
      std::find_if(after, samples_.end(), [&](const Sample& s) { return s.tx != last.tx || s.rx != last.rx; });
  if (moved != samples_.end()) return steps_until(moved);
  return patient ? std::nullopt : std::optional(steps);
}

bool Tally::count(const Sighting& sighting, Nanos now) {
  const QueueReading& reading = sighting.reading;
  const auto known = queues_.find(reading.number);
  if (known != queues_.end()) {
    Queue& queue = known->second;
    if (sighting.owner && is_same_connection(queue.mark, reading)) {
      const std::optional<Steps> steps = judge(queue, sighting, now);
      if (!steps) return false;
      if (!has_kind(*steps, PsnStep::Kind::restarted)) {
        credit(queue, sighting, *steps, now);
        return true;
      }
    }
    if (queue.mark.send_psn || queue.mark.receive_psn) ++queue.account->row.values[process_column::qp_changes];
    queue.account->held_at = now;
    queues_.erase(known);
  }
  if (!sighting.owner) return true;
  Account& account = account_of(sighting, now);
  // A first PSN may be any number, so what the QP sent before this reading is unknown.
  if (reading.send_psn || reading.receive_psn) ++account.row.values[process_column::qp_changes];
  queues_[reading.number] = {reading, sighting.from_ns, sighting.owner, &account};
  return true;
}

void Tally::credit(Queue& queue, const Sighting& sighting, const Steps& steps, Nanos now) {
  if (queue.owner != sighting.owner) {
    queue.owner = sighting.owner;
    queue.account = &account_of(sighting, now);
  }
  Row& row = queue.account->row;
  row.values[process_column::tx_packets] += steps[0].packets;
  row.values[process_column::rx_packets] += steps[1].packets;
  if (has_kind(steps, PsnStep::Kind::may_have_wrapped)) ++row.values[process_column::possible_wraps];
  const std::uint64_t packets = steps[0].packets + steps[1].packets;
  counts_ |= packets != 0;
  if (now - queue.read_at <= kQuickSuccession && !samples_.empty()) samples_.back().explained = explained_ += packets;

  const bool rewound = steps[0].kind == PsnStep::Kind::rewound;
  queue.rewinds = rewound ? queue.rewinds + 1 : 0;
  // One that stays behind may have been reset instead.
  const bool connected = !queue.mark.send_psn && sighting.reading.send_psn;
  if (queue.rewinds == 2 || connected) ++row.values[process_column::qp_changes];
  const auto furthest = rewound ? queue.mark.send_psn : sighting.reading.send_psn;
  queue.mark = sighting.reading;
  queue.mark.send_psn = furthest;
  queue.read_at = sighting.from_ns;
}

Tally::Account& Tally::account_of(const Sighting& sighting, Nanos now) {
  const Process& process = *sighting.owner;
  const bool full = accounts_.size() >= kMostProcesses && !accounts_.contains(identity_of(process));
  const Process kept = full ? Process{.command = "[others]"} : process;
  Account& account = accounts_.try_emplace(identity_of(kept), Account{kept, ++accounts_opened_}).first->second;
  account.held_at = now;
  account.sequenced = std::max(account.sequenced, sighting.reading.sequenced);
  return account;
}

void Tally::close_accounts(Nanos now) {
  for (auto& [identity, account] : accounts_) {
    account.row.values[process_column::qps] = account.row.values[process_column::uncounted_qps] = 0;
  }
  for (const auto& [number, queue] : queues_) {
    queue.account->held_at = now;
    ++queue.account->row.values[process_column::qps];
    if (queue.mark.sequenced != Sequenced::both) ++queue.account->row.values[process_column::uncounted_qps];
  }
  std::erase_if(accounts_, [&](const auto& entry) { return now - entry.second.held_at > kAccountLingers; });
  for (auto& [identity, account] : accounts_) {
    const std::uint64_t wraps = account.row.values[process_column::possible_wraps];
    const Flags doubt = std::exchange(account.wraps_flagged, wraps) != wraps ? kUncertain : 0;
    account.row.flags[process_column::tx_packets] = counts_ && account.sequenced >= Sequenced::sends ? doubt : kMissing;
    account.row.flags[process_column::rx_packets] = counts_ && account.sequenced == Sequenced::both ? doubt : kMissing;
  }
}

Row Tally::close_frame(Nanos now, const std::optional<Scheduler::Listed>& listed) {
  close_accounts(now);
  const Nanos settled = waiting_.empty() ? now : waiting_.front().from_ns;
  Nanos oldest = settled;
  for (const auto& [number, queue] : queues_) oldest = std::min(oldest, queue.read_at);
  // A listing that is under way may yet bring a QP that it read earlier.
  const Nanos needed_from = std::min(oldest, listed ? listed->from_ns : 0);
  while (samples_.size() > 1 && samples_[1].taken_ns <= needed_from) samples_.pop_front();

  // The port's totals of the moment that the QPs have been counted up to, so that the two can be compared.
  const auto next = std::ranges::upper_bound(samples_, settled, {}, &Sample::covers_ns);
  const bool sampled = next != samples_.begin() && settled - std::prev(next)->covers_ns < kWaitForPort;
  if (sampled) {
    port_row_.values[port_column::tx_packets] =
        std::max(port_row_.values[port_column::tx_packets], std::prev(next)->tx);
    port_row_.values[port_column::rx_packets] =
        std::max(port_row_.values[port_column::rx_packets], std::prev(next)->rx);
    oldest = std::min(oldest, std::prev(next)->covers_ns);  // Shares are of these totals, so their age counts too.
  }
  const bool broken = std::exchange(samples_broken_, false);
  port_row_.flags[port_column::tx_packets] = port_row_.flags[port_column::rx_packets] = !sampled ? kMissing
                                                                                        : broken ? kUncertain
                                                                                                 : 0;
  if (listed && !first_listed_at_) first_listed_at_ = listed->to_ns;
  port_row_.values[port_column::qps] = queues_.size();
  port_row_.values[port_column::unlisted_qps] = listed ? listed->unlisted : 0;
  port_row_.values[port_column::age] = static_cast<std::uint64_t>(now - oldest);
  port_row_.flags[port_column::age] = first_listed_at_ && settled >= *first_listed_at_ ? 0 : kMissing;
  return port_row_;
}

}  // namespace rdmascope::owners

#include "engine/sim/fabric.h"

namespace rdmascope::sim {
namespace {

constexpr double kWireBytes = kPacketBytes + 20;  // With the preamble and the gap.
constexpr double kLongestPauseBits = 65535.0 * 512;

// Amounts of data, as their time on the line.
constexpr double kSwitchBuffer = 400 * kMicrosecond;
constexpr double kShareOfFreeBuffer = 0.25;  // What one sender may fill before it is paused.
constexpr double kCredits = 10 * kMicrosecond;
constexpr double kNicBuffer = 20 * kMicrosecond;
constexpr double kPauseHysteresis = 4 * kMicrosecond;
constexpr double kReceiveQueue = 100 * kMicrosecond;

constexpr Nanos kCnpDelay = 4 * kMicrosecond;
constexpr Nanos kGoBackDelay = 10 * kMicrosecond;
constexpr Nanos kRnrDelay = 160 * kMicrosecond;
constexpr Nanos kAckTimeout = Nanos{4096} << 6;
constexpr double kLossesThatTimeOut = 0.05;

}  // namespace

void Fabric::Queue::serve(double capacity) noexcept {
  // Rounding must not leave crumbs in a queue that has emptied.
  const bool empties = length <= capacity + 1e-3;
  served = empties ? 1 : capacity / length;
  length = empties ? 0 : length - capacity;
}

bool Fabric::Pause::update(double excess, Nanos now, Nanos lifetime) noexcept {
  const bool was_on = std::exchange(on, excess > (on ? -kPauseHysteresis : 0));
  if (!on || (was_on && now < renewal)) return false;
  renewal = now + lifetime / 2;
  return true;
}

Fabric::Fabric(std::size_t hosts, std::uint64_t rate_bps, LinkLayer link_layer, std::uint64_t seed)
    : hosts_(hosts),
      random_(seed, Random::Use::fabric),
      packets_per_ns_(static_cast<double>(rate_bps) / 8 / kWireBytes / kSecond),
      pause_lifetime_(static_cast<Nanos>(kLongestPauseBits / static_cast<double>(rate_bps) * kSecond)),
      infiniband_(link_layer == LinkLayer::infiniband) {
  for (Host& host : hosts_) host.posted = kReceiveQueue;
}

void Fabric::step(Nanos limit) {
  for (const Host& host : hosts_) limit = std::min(limit, host.limiter.next_increase());
  const auto elapsed = static_cast<double>(limit - now_);
  now_ = limit;

  for (Host& host : hosts_) send(host, elapsed);
  for (Host& host : hosts_) host.trunk.serve(elapsed);
  for (Host& host : hosts_) forward(host);
  double free_buffer = kSwitchBuffer;
  for (Host& host : hosts_) {
    host.port.serve(host.pausing.on ? 0 : elapsed);
    host.posted += host.controls.posting_rate * elapsed;
    free_buffer -= host.trunk.length + host.port.length;
  }
  for (Host& host : hosts_) deliver(host);
  const double threshold = infiniband_ ? kCredits : std::max(kShareOfFreeBuffer * free_buffer, 2 * kPauseHysteresis);
  for (Host& host : hosts_) {
    consume(host, elapsed);
    take_feedback(host);
    hold_back(host, threshold);
  }
}

bool Fabric::drained() const noexcept {
  return std::ranges::all_of(hosts_, [](const Host& host) {
    return host.in_trunk + host.in_port + host.in_nic == 0 && !host.notifier.owes_cnp() && host.cnp_arrival == kNever &&
           host.timeout == kNever;
  });
}

void Fabric::send(Host& sender, double elapsed) {
  if (sender.paused.on) {
    if (!infiniband_) count(sender, kMicrosecondsPaused, elapsed / kMicrosecond, Cause::pfc_victim);
    const double ticks = elapsed * packets_per_ns_ * kWireBytes / kBytesInWaitTick;
    if (infiniband_ && sender.controls.demand > 0) count(sender, kWaitTicks, ticks, Cause::credit_stall);
    return;
  }
  if (now_ <= sender.controls.silent_until) return;
  const double sent = std::min(sender.controls.demand, sender.limiter.rate()) * elapsed;
  sender.tally[kTxPackets] += sent * packets_per_ns_;
  sender.in_trunk += sent;
  hosts_[sender.controls.trunk].trunk.length += sent;
}

void Fabric::forward(Host& sender) {
  const double moved = sender.in_trunk * hosts_[sender.controls.trunk].trunk.served;
  sender.in_trunk -= moved;
  sender.in_port += moved;
  hosts_[sender.controls.receiver].port.length += moved;
}

void Fabric::deliver(Host& sender) {
  Host& receiver = hosts_[sender.controls.receiver];
  const double moved = sender.in_port * receiver.port.served;
  if (moved == 0) return;
  sender.in_port -= moved;
  receiver.in_nic += moved;
  receiver.tally[kRxPackets] += moved * packets_per_ns_;
  if (!infiniband_) mark(sender, receiver, moved * packets_per_ns_);

  const double losses = sender.controls.losses_per_ns * moved;
  if (losses > 0 && random_.fraction() < losses) lose(sender, receiver);

  receiver.posted -= moved;
  if (receiver.posted < 0) {
    receiver.posted = 0;
    count(receiver, kOutOfBuffer, 1, Cause::receiver_not_ready);
    count(sender, kRnrNaks, 1, Cause::receiver_not_ready);
    sender.controls.silent_until = now_ + kRnrDelay;
  }
}

void Fabric::mark(Host& sender, Host& receiver, double packets) {
  const Host& trunk_owner = hosts_[sender.controls.trunk];
  const double at_trunk = trunk_owner.controls.trunk_marks ? marking_probability(trunk_owner.trunk.length) : 0;
  const double at_port = marking_probability(receiver.port.length);
  if (at_trunk + at_port == 0) return;

  sender.packet_under_way += packets;
  const auto whole = static_cast<int>(sender.packet_under_way);
  sender.packet_under_way -= whole;
  const auto marks = static_cast<int>(whole * (1 - (1 - at_trunk) * (1 - at_port)) + random_.fraction());
  if (marks == 0) return;
  count(receiver, kMarkedPackets, marks, at_port > at_trunk ? Cause::incast : Cause::fabric_congestion);
  sender.notifier.marked();
}

void Fabric::lose(Host& sender, Host& receiver) {
  if (random_.fraction() < kLossesThatTimeOut) {
    // It was the last of a message, so no later packet reveals the gap.
    sender.timeout = sender.controls.silent_until = now_ + kAckTimeout;
    return;
  }
  count(receiver, kOutOfSequence, 1, Cause::loss);
  count(sender, kSequenceNaks, 1, Cause::loss);
  sender.controls.silent_until = now_ + kGoBackDelay;
}

void Fabric::consume(Host& receiver, double elapsed) {
  receiver.posted = std::min(receiver.posted, kReceiveQueue);
  Queue nic{.length = receiver.in_nic};
  nic.serve(receiver.controls.drain_rate * elapsed);
  receiver.in_nic = nic.length;
  if (receiver.pausing.on) count(receiver, kMicrosecondsPausing, elapsed / kMicrosecond, Cause::slow_receiver);
  if (receiver.pausing.update(receiver.in_nic - kNicBuffer, now_, pause_lifetime_)) {
    count(receiver, kPausesSent, 1, Cause::slow_receiver);
  }
}

void Fabric::take_feedback(Host& sender) {
  if (now_ >= sender.timeout) {
    sender.timeout = kNever;
    count(sender, kAckTimeouts, 1, Cause::loss);
  }
  if (now_ >= sender.cnp_arrival) {
    sender.cnp_arrival = kNever;
    if (sender.controls.ignores_cnps) {
      count(sender, kCnpsIgnored, 1, Cause::cc_ignored);
    } else {
      count(sender, kCnpsHandled, 1, Cause::sender_throttled);
      sender.limiter.cut(now_);
    }
  }
  sender.limiter.recover(now_);
  if (sender.notifier.notify(now_)) {
    // The marks that it answers have already named the cause.
    count(hosts_[sender.controls.receiver], kCnpsSent, 1, Cause::unknown);
    sender.cnp_arrival = now_ + kCnpDelay;
  }
}

void Fabric::hold_back(Host& sender, double threshold) {
  const bool frame = sender.paused.update(sender.in_trunk + sender.in_port - threshold, now_, pause_lifetime_);
  // InfiniBand withholds credits instead, which no counter sees until there is something to send.
  if (frame && !infiniband_) count(sender, kPausesReceived, 1, Cause::pfc_victim);
}

void Fabric::count(Host& host, Quantity quantity, double amount, Cause cause) const {
  host.tally[quantity] += amount;
  if (!host.trouble) host.trouble = {.first = now_, .cause = cause};
  host.trouble->last = now_;
  host.trouble->cause = std::min(host.trouble->cause, cause);
}

}  // namespace rdmascope::sim

#include "engine/sim/job.h"

namespace rdmascope::sim {
namespace {

constexpr Nanos kShortestDisturbance = 3 * kMillisecond;
constexpr Nanos kLongestDisturbance = 8 * kMillisecond;
// A disturbance falls inside a collective, so that there is traffic for it to slow down and to recover to.
constexpr Nanos kTrafficAround = 5 * kMillisecond;

const Scenario& checked_scenario(const Settings& settings) {
  const Scenario& scenario = find_scenario(settings.scenario);
  settings.check();
  return scenario;
}

}  // namespace

Job::Job(const Settings& settings)
    : scenario_(checked_scenario(settings)),
      fan_in_(settings.fan_in),
      hosts_(scenario_.ring + fan_in_ - 1),
      duration_(settings.duration_ns),
      spacing_(settings.spacing()),
      random_(settings.seed, Random::Use::workload),
      fabric_(hosts_, settings.rate_bps, link_layer_of(scenario_.nic), settings.seed) {
  restore();
  if (!scenario_.disturbances.empty()) plan_disturbance(random_.time_between(spacing_ / 4, spacing_ / 2));
}

void Job::step() {
  const Nanos now = fabric_.now();
  if (phase_ == Phase::undisturbed && now >= start_) disturb();
  if (phase_ == Phase::disturbed && now >= end_) stop_senders();
  if (phase_ == Phase::draining && fabric_.drained()) {
    for (const std::size_t host : scenario_.observed) {
      if (const auto trouble = fabric_.take_trouble(host)) episodes_.push_back({host, *trouble});
    }
    restore();
    plan_disturbance(start_ + random_.time_between(spacing_ * 9 / 10, spacing_ * 11 / 10));
  }
  if (phase_ == Phase::undisturbed && now >= burst_edge_) next_burst_edge();
  const Nanos limit = phase_ == Phase::undisturbed ? std::min(burst_edge_, start_) : now + Fabric::kStep;
  fabric_.step(std::min(limit, duration_));
}

/// A collective is a train of chunks with short gaps. Between collectives the hosts compute, and send nothing.
void Job::next_burst_edge() {
  const Nanos now = fabric_.now();
  sending_ = !sending_;
  set_ring_demand(sending_);
  if (sending_) {
    burst_edge_ = now + random_.time_between(200 * kMicrosecond, 1200 * kMicrosecond);
  } else if (now < collective_end_ || now >= start_ - kTrafficAround) {
    burst_edge_ = now + random_.time_between(10 * kMicrosecond, 60 * kMicrosecond);
  } else {
    const Nanos computing = random_.time_between(spacing_ / 25, spacing_ / 3);
    burst_edge_ = std::min(now + computing, start_ - kTrafficAround);
    collective_end_ = burst_edge_ + random_.time_between(spacing_ / 25, spacing_ / 3);
  }
}

void Job::set_ring_demand(bool sending) {
  for (std::size_t host = 0; host < scenario_.ring; ++host) {
    fabric_.controls(host).demand = sending ? random_.between(0.88, 0.98) : 0;
  }
}

void Job::plan_disturbance(Nanos start) {
  end_ = start + random_.time_between(kShortestDisturbance, kLongestDisturbance);
  // One that the end of the run would cut short is left out.
  start_ = end_ + spacing_ / 10 <= duration_ ? start : kNever;
}

void Job::disturb() {
  const auto& kinds = scenario_.disturbances;
  const Disturbance kind = kinds[disturbances_++ % kinds.size()];
  const std::size_t sender = kinds.size() > 1 ? random_.below(scenario_.ring) : 1;
  const std::size_t receiver = after(sender);
  phase_ = Phase::disturbed;
  senders_ = {sender};
  set_ring_demand(true);

  switch (kind) {
    case Disturbance::converge:
    case Disturbance::converge_ignoring:
      // One more host of the ring joins in, so that an incast has several observed senders.
      senders_.push_back(after(receiver, 2));
      add_senders(fan_in_ - 2);
      for (const std::size_t host : senders_) {
        fabric_.controls(host).receiver = receiver;
        fabric_.controls(host).ignores_cnps = kind == Disturbance::converge_ignoring;
      }
      break;
    case Disturbance::collide:
    case Disturbance::collide_unmarked:
      add_senders(fan_in_ - 1);
      for (const std::size_t host : senders_) fabric_.controls(host).trunk = sender;
      fabric_.controls(sender).trunk_marks = kind == Disturbance::collide;
      break;
    case Disturbance::drain_slowly:
      fabric_.controls(receiver).drain_rate = random_.between(0.2, 0.6);
      break;
    case Disturbance::post_buffers_slowly:
      fabric_.controls(receiver).posting_rate = random_.between(0.1, 0.5);
      break;
    case Disturbance::drop_packets:
      fabric_.controls(sender).losses_per_ns = 1 / random_.between(20 * kMicrosecond, 80 * kMicrosecond);
      break;
  }
}

/// Other jobs' hosts start sending, not quite together.
void Job::add_senders(std::size_t count) {
  for (std::size_t host = scenario_.ring; host < scenario_.ring + count; ++host) {
    fabric_.controls(host).demand = 1;
    fabric_.controls(host).silent_until = start_ + random_.time_between(0, 100 * kMicrosecond);
    senders_.push_back(host);
  }
}

void Job::stop_senders() {
  for (const std::size_t host : senders_) fabric_.controls(host).demand = 0;
  phase_ = Phase::draining;
}

void Job::restore() {
  for (std::size_t host = 0; host < hosts_; ++host) {
    // Nobody watches other jobs' receivers, so each of their hosts stands in for its own.
    fabric_.controls(host) = {.receiver = host < scenario_.ring ? after(host) : host, .trunk = host};
  }
  phase_ = Phase::undisturbed;
  sending_ = false;
  collective_end_ = fabric_.now() + kTrafficAround;
}

}  // namespace rdmascope::sim

#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "engine/model/device.h"
#include "engine/sim/dcqcn.h"
#include "engine/sim/random.h"
#include "engine/sim/tally.h"
#include "engine/sim/truth.h"

namespace rdmascope::sim {

/// Hosts on a lossless fabric. Each sends one flow, which is a fluid until it is counted:
///
///   sender's limiter -> a trunk's queue -> the queue of the receiver's switch port -> the NIC's buffer -> application
///
/// Every link runs at the line rate. Each host has a trunk of its own, which others may be routed over.
class Fabric {
 public:
  /// The longest step that is right while anything queues.
  static constexpr Nanos kStep = 2 * kMicrosecond;

  /// What a workload decides about a host. Rates are shares of the line rate.
  struct Controls {
    double demand = 0;
    std::size_t receiver = 0;  ///< Change this and `trunk` only while drained().
    std::size_t trunk = 0;
    Nanos silent_until = 0;
    bool ignores_cnps = false;
    bool trunk_marks = true;
    double losses_per_ns = 0;  ///< On its flow's path, at the line rate.
    double drain_rate = 1;     ///< How fast the host takes data from its NIC.
    double posting_rate = 1;   ///< How fast its application posts receive buffers.
  };

  /// The first and last congestion event at a port.
  struct Trouble {
    Nanos first;
    Nanos last;
    Cause cause;
  };

  Fabric(std::size_t hosts, std::uint64_t rate_bps, LinkLayer link_layer, std::uint64_t seed);

  /// Takes one step, to `limit` or to the first rate increase before it. Rates are constant within a step.
  void step(Nanos limit);

  [[nodiscard]] Nanos now() const noexcept { return now_; }
  /// No data waits anywhere, and no CNP or timeout is still to come.
  [[nodiscard]] bool drained() const noexcept;
  [[nodiscard]] Controls& controls(std::size_t host) { return hosts_[host].controls; }
  [[nodiscard]] const Tally& tally(std::size_t host) const { return hosts_[host].tally; }
  /// Since the last call.
  [[nodiscard]] std::optional<Trouble> take_trouble(std::size_t host) {
    return std::exchange(hosts_[host].trouble, std::nullopt);
  }

 private:
  /// Flows leave a queue in proportion to their shares of it.
  struct Queue {
    double length = 0;
    double served = 0;  ///< The share that leaves in this step.
    void serve(double capacity) noexcept;
  };

  /// One direction of PFC on a host's link.
  struct Pause {
    bool on = false;
    Nanos renewal = 0;
    /// Follows a buffer's thresholds. True if a pause frame is sent.
    bool update(double excess, Nanos now, Nanos lifetime) noexcept;
  };

  struct Host {
    Controls controls;
    Tally tally{};
    std::optional<Trouble> trouble;

    // The flow that it sends.
    ReactionPoint limiter;
    NotificationPoint notifier;
    Pause paused;
    double in_trunk = 0;
    double in_port = 0;
    double packet_under_way = 0;
    Nanos cnp_arrival = kNever;
    Nanos timeout = kNever;

    // What it receives, and its trunk.
    Queue trunk;
    Queue port;
    Pause pausing;
    double in_nic = 0;
    double posted = 0;
  };

  void send(Host& sender, double elapsed);
  void forward(Host& sender);
  void deliver(Host& sender);
  void mark(Host& sender, Host& receiver, double packets);
  void lose(Host& sender, Host& receiver);
  void consume(Host& receiver, double elapsed);
  void take_feedback(Host& sender);
  void hold_back(Host& sender, double threshold);
  void count(Host& host, Quantity quantity, double amount, Cause cause) const;

  std::vector<Host> hosts_;
  Random random_;
  double packets_per_ns_;
  Nanos pause_lifetime_;
  bool infiniband_;
  Nanos now_ = 0;
};

}  // namespace rdmascope::sim

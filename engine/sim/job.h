#pragma once

#include <vector>

#include "engine/sim/fabric.h"
#include "engine/sim/scenario.h"

namespace rdmascope::sim {

/// Runs a scenario's traffic and disturbances on a fabric. Time starts at 0.
class Job {
 public:
  struct Episode {
    std::size_t host;
    Fabric::Trouble trouble;
  };

  /// Throws a UsageError if the settings are out of range.
  explicit Job(const Settings& settings);

  /// One step of the fabric, never past the duration: short during a disturbance, else up to the next change of rate.
  void step();

  [[nodiscard]] bool finished() const noexcept { return fabric_.now() >= duration_; }
  [[nodiscard]] const Scenario& scenario() const noexcept { return scenario_; }
  [[nodiscard]] const Fabric& fabric() const noexcept { return fabric_; }
  /// At the observed hosts, of the disturbances that are over.
  [[nodiscard]] const std::vector<Episode>& episodes() const noexcept { return episodes_; }

 private:
  enum class Phase : std::uint8_t { undisturbed, disturbed, draining };

  void next_burst_edge();
  void set_ring_demand(bool sending);
  void plan_disturbance(Nanos start);
  void disturb();
  void add_senders(std::size_t count);
  void stop_senders();
  void restore();
  /// Data goes down the ring: host 1 sends to host 0.
  [[nodiscard]] std::size_t after(std::size_t host, std::size_t hops = 1) const {
    return (host + scenario_.ring - hops) % scenario_.ring;
  }

  const Scenario& scenario_;
  std::size_t fan_in_;
  std::size_t hosts_;  ///< The ring's, then other jobs'.
  Nanos duration_;
  Nanos spacing_;
  Random random_;
  Fabric fabric_;

  bool sending_ = false;
  Nanos burst_edge_ = 0;
  Nanos collective_end_ = 0;

  Phase phase_ = Phase::undisturbed;
  std::size_t disturbances_ = 0;
  Nanos start_ = kNever;  ///< Of this disturbance, or of the next.
  Nanos end_ = kNever;
  std::vector<std::size_t> senders_;
  std::vector<Episode> episodes_;
};

}  // namespace rdmascope::sim

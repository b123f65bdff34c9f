#pragma once

#include <memory>
#include <optional>

#include "pmd/mlx5/counter_set.h"

namespace rdmascope::pmd::mlx5 {

/// The registers of one physical port, and of the PCIe link behind it. Each method adds only what the firmware grants.
class PortRegisters {
 public:
  /// `port` counts from 1 within the function.
  PortRegisters(std::shared_ptr<Channel> channel, unsigned port) : channel_(std::move(channel)), port_(port) {}

  [[nodiscard]] Route route() const { return channel_->route(); }
  /// Why the firmware withholds the port's counters, if it does.
  [[nodiscard]] std::optional<Refusal> refusal(bool ethernet) const;

  /// A bit for each lossless priority, and kGlobalPause; nothing if the firmware does not say.
  [[nodiscard]] std::optional<unsigned> pause_mode() const;
  static constexpr unsigned kGlobalPause = 1U << kPriorities;

  /// The priorities that can pause go to `lossless`, at one command each, and the rest to `others`.
  void add_pause(std::optional<unsigned> mode, CounterSet& lossless, CounterSet& others) const;
  void add_wire(CounterSet& set) const;
  void add_physical_layer(CounterSet& set) const;
  void add_pcie(CounterSet& set) const;

 private:
  [[nodiscard]] const Command& read(Register which, unsigned priority = 0) const;
  void add_if_granted(CounterSet& set, Register which, std::span<const Row> rows) const;

  std::shared_ptr<Channel> channel_;
  unsigned port_;
};

}  // namespace rdmascope::pmd::mlx5

#include "pmd/mlx5/registers.h"

#include <fmt/core.h>

namespace rdmascope::pmd::mlx5 {

const Command& PortRegisters::read(Register which, unsigned priority) const {
  return read_register(route(), which, port_, priority);
}

std::optional<Refusal> PortRegisters::refusal(bool ethernet) const {
  const Command& command = read(ethernet ? Register::priority_counters : Register::physical_counters);
  if (route() == Route::devx && channel_->probe(query_capabilities())[kCanAccessRegisters] == 0) {
    return Refusal{.reason = "the firmware's capabilities do not include ACCESS_REGISTER_USER"};
  }
  const Status status = channel_->probe(command).status;
  if (status.ok()) return std::nullopt;
  return Refusal{.reason = status.explain(command, route()), .transient = !status.final()};
}

std::optional<unsigned> PortRegisters::pause_mode() const {
  const Reply reply = channel_->query(read(Register::flow_control));
  if (!reply.status.ok()) return std::nullopt;
  const auto priorities = static_cast<unsigned>(reply[kPfcTx] | reply[kPfcRx]);
  return priorities == 0 && (reply[kPauseTx] | reply[kPauseRx]) != 0 ? kGlobalPause : priorities;
}

void PortRegisters::add_pause(std::optional<unsigned> mode, CounterSet& lossless, CounterSet& others) const {
  // Under global pause every priority may count the same frames, so only the first is taken, as the kernel does.
  if (mode == kGlobalPause) lossless.add(channel_, read(Register::priority_counters), kGlobalPauseCounters);
  for (unsigned priority = 0; priority < kPriorities; ++priority) {
    const Command& command = read(Register::priority_counters, priority);
    if ((mode.value_or(0) >> priority & 1) != 0) {
      lossless.add(channel_, command, kPauseCounters, priority);
      lossless.add(channel_, command, kPriorityTrafficCounters, priority);
    } else {
      others.add(channel_, command, kPauseCounters, priority,
                 mode.value_or(0) != 0 ? Summand::partial : Summand::whole);
    }
  }
}

void PortRegisters::add_if_granted(CounterSet& set, Register which, std::span<const Row> rows) const {
  if (channel_->probe(read(which)).status.ok()) set.add(channel_, read(which), rows);
}

void PortRegisters::add_wire(CounterSet& set) const { add_if_granted(set, Register::ethernet_counters, kWireCounters); }

void PortRegisters::add_physical_layer(CounterSet& set) const {
  add_if_granted(set, Register::physical_counters, kLinkCounters);
  // The counters of a code that is not in use stay 0, which would pass for a clean link.
  const std::uint64_t fec = channel_->query(read(Register::link_mode))[kActiveFec];
  if ((fec & kFireCodeFec) != 0) add_if_granted(set, Register::physical_counters, kFireCodeCounters);
  if ((fec & ~(kNoFec | kFireCodeFec)) != 0) add_if_granted(set, Register::physical_counters, kReedSolomonCounters);
  if (channel_->probe(read(Register::port_capabilities))[kHasBitCounters] != 0) {
    add_if_granted(set, Register::bit_counters, kBitCounters);
  }
}

void PortRegisters::add_pcie(CounterSet& set) const {
  const Reply capabilities = channel_->probe(read(Register::management_capabilities));
  for (const auto& [capability, rows] : kPcieGroups) {
    if (capabilities[capability] != 0) add_if_granted(set, Register::pcie_counters, rows);
  }
}

}  // namespace rdmascope::pmd::mlx5

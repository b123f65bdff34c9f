#pragma once

#include <functional>
#include <span>

/// DPDK's environment layer, which only this file's source and telemetry call. It starts once a process.
namespace rdmascope::poll::eal {

/// Starts it with idle worker lcores for `cpus`, without hugepages, root or a PCI bus. Later calls do nothing. If it
/// cannot start, that is logged and plain threads stand in for the lcores.
void start(std::span<const unsigned> cpus, bool telemetry);

/// Has an idle worker lcore pin itself to `cpu` and run `work`. False if there is none.
[[nodiscard]] bool launch(unsigned cpu, const std::function<void()>& work);

}  // namespace rdmascope::poll::eal

#include "apps/cli/command.h"

namespace rdmascope::cli {

std::span<const SharedOptions> shared_options() {
  static const std::vector<SharedOptions> kGroups{
      {kSelection,
       "Selection",
       {{"device", "GLOB", "Only these devices, by RDMA name, netdev or PCI address. Repeatable", 'd'},
        {"exclude", "GLOB", "Leave out these devices, and never open them. Repeatable"},
        {"counters", "LIST", "Only these counters: globs on names and roles, such as 'cnp_*,rx_bytes'", 'c'}}},
      {kDuration, "Selection", {{"duration", "D", "Stop after this long, such as 10s"}}},
      {kRing, "Selection", {{"ring", "DIR", "The directory of an engine's rings"}}},
      {kRecordings,
       "Selection",
       {{"host", "GLOB", "Only these hosts. Repeatable"},
        {"from", "TIME", "Leave out what is earlier: a date, a time of day, Unix seconds, or 10s after the start"},
        {"to", "TIME", "Leave out what is later"},
        {"line-rate", "RATE", "The ports' line rate, such as 100G, where files lack it or have it wrong"}}},
      {kSources,
       "Polling",
       {{"source", "LIST", "Only these sources: bar, devx, fwctl, netlink, mad, sysfs, ethtool"},
        {"sysfs-root", "DIR", "Read this directory in place of /sys"},
        {"lid", "LID:PORT", "A port on the InfiniBand fabric, or a range such as 3:1-36. Repeatable"},
        {"qp-sets", "", "Also read the per-QP counter sets that are already bound"},
        {"allow-bar", "", "Read NICs' registers, although some hosts crash on a load during a function-level reset"},
        {"allow-clear-on-read", "", "Read registers that clear when read, taking counts from their kernel driver"},
        {"allow-unverified", "", "Read registers that no upstream driver reads"},
        {"demo", "", "Read a simulated fabric instead of this host's devices"},
        {"scenario", "NAME", "What --demo plays (incast); 'rdmascope simulate --help' lists them"},
        {"config", "FILE", "Take options from a TOML file; flags win"}}},
      {kPacing,
       "Polling",
       {{"period", "D", "How often to read, such as 10us; by default each source's own", 'p'},
        {"slow-period", "D", "How often to read counters other than congestion and traffic (1s)"},
        kFirmwareShareOption,
        {"cores", "LIST", "Pin pollers to these CPUs, such as 2,4-5; by default those nearest the NIC"},
        {"owners", "", "Also count packets by process, Slurm job and pod, within the firmware budget"},
        {"pma-view", "", "Add InfiniBand's PortCounters, which stop at their maximum, to every sample"},
        {"enable-optional", "LIST", "Switch on these optional counters until exit: globs, such as 'cc_*'"},
        {"ring-size", "SIZE", "Bytes of history for each stream, such as 64M"}}},
  };
  return kGroups;
}

std::vector<Option> options_of(const Command& command) {
  std::vector<Option> options = command.options;
  for (const auto& [group, title, shared] : shared_options()) {
    if ((command.groups & group) != 0) options.insert(options.end(), shared.begin(), shared.end());
  }
  return options;
}

}  // namespace rdmascope::cli

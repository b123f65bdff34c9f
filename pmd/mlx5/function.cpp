#include "pmd/mlx5/function.h"

#include <fmt/core.h>

#include <ranges>

#include "pmd/mlx5/dcqcn.h"

namespace rdmascope::pmd::mlx5 {
namespace {

constexpr Nanos kFastPeriod = 250 * kMicrosecond;
constexpr Nanos kAllPrioritiesPeriod = 10 * kMillisecond;

bool is_ethernet(const Port& port) { return port.link_layer != LinkLayer::infiniband; }

/// Firmware tells only a function that could lead a bond.
std::optional<bool> reports_bond(Channel& channel) {
  const Reply lag = channel.query(query_lag());
  return lag.status.ok() ? std::optional(lag[kLagState] != 0) : std::nullopt;
}

}  // namespace

Function::Function(const Device& device, std::shared_ptr<Channel> own, std::shared_ptr<Channel> helper, bool one_frame)
    : device_(device), channels_{std::move(own)}, one_frame_(one_frame) {
  if (helper) channels_.push_back(std::move(helper));
}

Survey Function::survey(const MemberOpener& open_member) && {
  const std::shared_ptr<Channel> own = channels_.front();
  const Reply capabilities = own->probe(query_capabilities());
  if (!capabilities.status.ok()) {
    const bool transient = !capabilities.status.final() || capabilities.status.may_be_disconnected();
    return {.refusals = {{.reason = capabilities.status.explain(query_capabilities(), own->route()),
                          .transient = transient}},
            .resources = own};
  }
  // In switchdev mode a bond can form with no sign in sysfs, and from then on this function counts only a part.
  const std::optional<bool> lag = device_.virtual_function ? false : reports_bond(*own);
  if (!device_.virtual_function)
    changes_.emplace_back([own, lag] {
      const std::optional<bool> now = reports_bond(*own);
      return now && now != lag;
    });

  const bool two_ports = capabilities[kOwnPorts] == kMostPorts && device_.uplink() == nullptr;
  for (const Port& port : device_.ports) {
    if (speaks_for(port, two_ports)) {
      survey_port(port, two_ports, !port.members.empty() || lag.value_or(device_.name.starts_with("mlx5_bond")));
      for (const BondMember& member : port.members) survey_member(port, member, open_member);
    } else if (port.kind != PortKind::representor) {
      survey_.refusals.push_back({.port = port.number,
                                  .reason = "the port is the second half of dual-port RoCE, and belongs to another "
                                            "function; firmware commands answer for this one only",
                                  .routine = true});
    }
  }
  // The planner gives a port's first offer the fast period.
  std::ranges::stable_partition(survey_.offers, [](const Offer& each) { return each.topic.empty(); });
  survey_.outdated = [changes = changes_] {
    return std::ranges::any_of(changes, [](auto& changed) { return changed(); });
  };
  survey_.resources = std::make_shared<std::vector<std::shared_ptr<Channel>>>(channels_);
  return std::move(survey_);
}

bool Function::speaks_for(const Port& port, bool two_ports) const {
  if (device_.uplink() != nullptr) return port.kind == PortKind::uplink;
  if (two_ports) return port.number >= 1 && port.number <= kMostPorts;
  const Reply capabilities = channels_.front()->probe(query_capabilities());
  const bool joined = capabilities[kJoinedPorts] > 1 && capabilities[kNativePort] != 0;
  return port.number == (joined ? capabilities[kNativePort] : 1);
}

void Function::survey_port(const Port& port, bool two_ports, bool bonded) {
  const auto refusal = [&](const char* text, bool routine) {
    return Refusal{.port = port.number, .reason = text, .routine = routine};
  };
  const Offer subject{.port = port.number};
  CounterSet fast;
  // Firmware withholds them from most virtual functions and from InfiniBand ports; the kernel then has none either.
  const bool withheld = channels_.front()->probe(query_capabilities())[kCanQueryCongestion] == 0;
  if (two_ports) {
    survey_.refusals.push_back(refusal("no congestion counters: firmware adds this function's two ports up", true));
  } else if (bonded) {
    survey_.refusals.push_back(
        refusal("no congestion counters: its ports are bonded (LAG), and the command counts one "
                "member only; netlink adds them all up, so it is used instead",
                true));
  } else {
    add_command(fast, kCanQueryCongestion, query_congestion_statistics(), kCongestionCounters,
                refusal("no congestion counters", withheld));
  }
  if (!two_ports && !withheld && is_ethernet(port)) {
    survey_.settings.push_back(
        {port.number, "dcqcn", Burden::firmware, [channels = channels_] { return read_dcqcn(channels); }});
  }

  const Command& traffic = query_vport_counters(two_ports ? port.number : 0);
  if (add_command(fast, kCanQueryVport, traffic, kRdmaTrafficCounters, refusal("no traffic counters", false)) &&
      is_ethernet(port)) {
    add_command(fast, kCanQueryVport, traffic, kEthernetTrafficCounters, {});
  }

  // A virtual function's link is its physical function's, and a bond's registers are those of its first member.
  if (!device_.virtual_function && !bonded) {
    for (const auto& channel : channels_ | std::views::reverse) {
      if (survey_registers({channel, two_ports ? port.number : 1}, port, subject, fast)) break;
    }
  }
  offer(subject, fast, "", kFastPeriod);
}

void Function::survey_member(const Port& port, const BondMember& member, const MemberOpener& open_member) {
  if (!open_member) return;
  try {
    const Offer subject{.port = port.number, .scope = Scope::member, .label = member.netdev};
    CounterSet fast;
    survey_registers({open_member(member), 1}, port, subject, fast);
    offer(subject, fast, "", kFastPeriod);
  } catch (const Unreachable& failure) {
    survey_.refusals.push_back(
        {.port = port.number, .reason = member.netdev + ": " + failure.what(), .transient = true, .routine = true});
  }
}

bool Function::survey_registers(const PortRegisters& registers, const Port& port, const Offer& subject,
                                CounterSet& fast) {
  // The fwctl source offers the slow registers itself, and says when they are refused.
  const bool own = registers.route() == channels_.front()->route();
  if (!is_ethernet(port) && (!own || registers.route() == Route::devx)) return true;
  if (std::optional<Refusal> refusal = registers.refusal(is_ethernet(port))) {
    refusal->port = port.number;
    refusal->reason.insert(0, registers.route() == Route::devx ? "no pause counters without fwctl or ethtool: "
                                                               : "no pause, FEC or PCIe counters: ");
    refusal->routine = registers.route() == Route::devx;
    if (own) survey_.refusals.push_back(std::move(*refusal));
    return false;
  }

  CounterSet link;
  if (is_ethernet(port)) {
    const std::optional<unsigned> mode = registers.pause_mode();
    changes_.emplace_back([registers, mode] {
      const std::optional<unsigned> now = registers.pause_mode();
      return now && now != mode;
    });
    CounterSet others;
    registers.add_pause(mode, fast, one_frame_ && own ? fast : others);
    if (own) offer(subject, others, "pause", mode ? kSecond : kAllPrioritiesPeriod);
    // Where other functions send too, only the wire's bytes tell how full the link is.
    if (registers.route() == Route::fwctl) registers.add_wire(port.link_shared ? fast : link);
  }
  if (!own || registers.route() == Route::devx) return true;
  registers.add_physical_layer(link);
  registers.add_pcie(link);
  offer(subject, link, "link", kSecond);
  return true;
}

bool Function::add_command(CounterSet& set, Field capability, const Command& command, std::span<const Row> rows,
                           Refusal refusal) {
  for (const auto& channel : channels_) {
    const bool capable = channel->probe(query_capabilities())[capability] != 0;
    const Status status = capable ? channel->probe(command).status : Status{};
    if (capable && status.ok()) {
      set.add(channel, command, rows);
      return true;
    }
    refusal.transient |= capable && !status.final();
    if (channel != channels_.front()) continue;
    refusal.reason += ": " + (capable ? status.explain(command, channel->route())
                                      : fmt::format("the firmware's capabilities do not include {}", command.name()));
  }
  survey_.refusals.push_back(std::move(refusal));
  return false;
}

void Function::offer(Offer subject, const CounterSet& set, const std::string& topic, Nanos period) {
  if (set.counters().empty()) return;
  subject.topic = topic;
  subject.counters = set.counters();
  subject.default_period_ns = period;
  if (set.uses(Route::fwctl) && channels_.front()->route() == Route::devx) subject.metadata["registers"] = "fwctl";
  subject.open = [set](std::span<const Counter> chosen) { return set.open(chosen); };
  survey_.offers.push_back(std::move(subject));
}

}  // namespace rdmascope::pmd::mlx5

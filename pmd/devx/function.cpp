#include "pmd/devx/function.h"

#include <fmt/core.h>

#include "engine/base/text.h"

namespace rdmascope::pmd::devx {
namespace {

constexpr Nanos kDefaultPeriod = 250 * kMicrosecond;
constexpr Nanos kPausePeriod = 10 * kMillisecond;

struct DcqcnHalf {
  Point point;
  std::string_view prefix;
  std::span<const Row> parameters;
};

constexpr DcqcnHalf kDcqcnHalves[] = {
    {Point::reaction, "rp", kReactionParameters},
    {Point::notification, "np", kNotificationParameters},
};

}  // namespace

Survey Function::survey(const Device& device, Layout layout) {
  if (firmware_->take_doubt()) replies_.clear();
  const Reply& capabilities = probe(query_capabilities());
  if (!capabilities.verdict.ok()) {
    return {.refusals = {{.reason = capabilities.verdict.explain(query_capabilities()),
                          .transient = !capabilities.verdict.final()}}};
  }
  if (is_bonded(device)) {
    return {.refusals = {{.reason = "its ports are bonded (LAG), and DEVX would count one member only; netlink adds "
                                    "them all up, so it is used instead"}}};
  }

  Survey survey;
  const bool two_ports = capabilities[kOwnPorts] == kMostPorts;
  for (const Port& port : device.ports) {
    if (two_ports ? port.number >= 1 && port.number <= kMostPorts : port.number == native_port()) {
      survey_port(port, two_ports, layout, survey);
    } else {
      survey.refusals.push_back({.port = port.number,
                                 .reason = "the port stands for another function (a switchdev representor, or the "
                                           "second half of dual-port RoCE), and DEVX answers for this one only",
                                 .routine = true});
    }
  }
  if (CounterSet set; layout.congestion_is_device_wide && add_congestion(set, std::nullopt, survey)) {
    survey.offers.push_back(offer_of(set, std::nullopt, dcqcn_settings()));
  }
  return survey;
}

void Function::survey_port(const Port& port, bool two_ports, Layout layout, Survey& survey) {
  const bool with_congestion = !layout.congestion_is_device_wide;
  const bool ethernet = port.link_layer != LinkLayer::infiniband;
  const auto refusal = [&](const char* text, bool routine) {
    return Refusal{.port = port.number, .reason = text, .routine = routine};
  };
  CounterSet set;
  Metadata metadata;
  if (with_congestion && two_ports) {
    survey.refusals.push_back(
        refusal("no congestion counters: DEVX cannot tell this function's two ports apart", true));
  } else if (with_congestion && add_congestion(set, port.number, survey) && ethernet) {
    metadata = dcqcn_settings();
  }

  const Command& traffic = query_vport_counters(two_ports ? port.number : 0);
  if (grants(kCanQueryVport, traffic, refusal("no traffic counters", false), survey)) {
    set.add(traffic, kRdmaTrafficCounters, "mlx5_core");
    if (ethernet) set.add(traffic, kEthernetTrafficCounters, "mlx5_core");
  }

  CounterSet pause;
  const unsigned local_port = two_ports ? port.number : 1;
  if (ethernet &&
      grants(kCanAccessRegisters, query_priority_counters(local_port, 0),
             refusal("pause counters come from ethtool instead, at its far coarser period", true), survey)) {
    for (unsigned priority = 0; priority < kPriorities; ++priority) {
      (layout.pause_apart ? pause : set)
          .add(query_priority_counters(local_port, priority), kPauseCounters, "mlx5_core", priority);
    }
  }
  if (!set.counters().empty()) survey.offers.push_back(offer_of(set, port.number, std::move(metadata)));
  if (pause.counters().empty()) return;
  Offer& offer = survey.offers.emplace_back(offer_of(pause, port.number, {}));
  offer.topic = "pause";
  offer.default_period_ns = kPausePeriod;
}

bool Function::add_congestion(CounterSet& set, std::optional<std::uint32_t> port, Survey& survey) {
  // Firmware withholds them from most virtual functions and from InfiniBand ports; the kernel then has none either.
  const bool routine = probe(query_capabilities())[kCanQueryCongestion] == 0;
  const Refusal refusal{.port = port, .reason = "no congestion counters", .routine = routine};
  if (!grants(kCanQueryCongestion, query_congestion_statistics(), refusal, survey)) return false;
  set.add(query_congestion_statistics(), kCongestionCounters, "mlx5");
  return true;
}

Offer Function::offer_of(const CounterSet& set, std::optional<std::uint32_t> port, Metadata metadata) const {
  return {.port = port,
          .counters = set.counters(),
          .burden = Burden::firmware,
          .default_period_ns = kDefaultPeriod,
          .cheaper_in_part = true,
          .metadata = std::move(metadata),
          .open = [set, firmware = firmware_](std::span<const Counter> chosen) { return set.open(firmware, chosen); }};
}

const Reply& Function::probe(const Command& command) {
  const auto [entry, is_new] = replies_.try_emplace(&command);
  Reply& reply = entry->second;
  if (is_new || !(reply.verdict.ok() || reply.verdict.final())) reply = firmware_->ask(command);
  if (!reply.verdict.answered() && !reply.verdict.final()) throw Error(reply.verdict.explain(command));
  return reply;
}

bool Function::grants(Field capability, const Command& command, Refusal refusal, Survey& survey) {
  if (probe(query_capabilities())[capability] == 0) {
    refusal.reason += fmt::format(": the firmware's capabilities do not include {}", command.name());
  } else if (const Verdict verdict = probe(command).verdict; !verdict.ok()) {
    refusal.reason += ": " + verdict.explain(command);
    refusal.transient = !verdict.final();
  } else {
    return true;
  }
  survey.refusals.push_back(std::move(refusal));
  return false;
}

bool Function::is_bonded(const Device& device) {
  // A bond can be made while the device stays, so only a refusal is remembered.
  if (const auto last = replies_.find(&query_lag()); last != replies_.end() && last->second.verdict.ok()) {
    replies_.erase(last);
  }
  const Reply& lag = probe(query_lag());
  firmware_->set_reports_bonds(lag.verdict.ok());
  if (lag.verdict.ok()) return lag[kLagState] != 0;
  if (!lag.verdict.final()) throw Error(lag.verdict.explain(query_lag()));
  // Firmware tells only a function that could lead a bond. Failing that, there is the name that the kernel gives one.
  return device.name.starts_with("mlx5_bond");
}

std::uint32_t Function::native_port() {
  const Reply& capabilities = probe(query_capabilities());
  return capabilities[kJoinedPorts] > 1 && capabilities[kNativePort] != 0 ? capabilities[kNativePort] : 1;
}

Metadata Function::dcqcn_settings() {
  Metadata settings;
  for (const auto& [point, prefix, parameters] : kDcqcnHalves) {
    if (const Reply& reply = probe(query_congestion_parameters(point)); reply.verdict.ok()) {
      for (const Row& row : parameters) settings[fmt::format("dcqcn.{}", row.name)] = std::to_string(reply[row.field]);
    }
    std::vector<std::string> enabled;
    unsigned priority = 0;
    for (; priority < kPriorities; ++priority) {
      const Reply& reply = probe(query_congestion_status(point, priority));
      if (!reply.verdict.ok()) break;
      if (reply[kCongestionEnabled] != 0) enabled.push_back(std::to_string(priority));
    }
    if (priority == kPriorities) {
      settings[fmt::format("dcqcn.{}_enabled_priorities", prefix)] = enabled.empty() ? "none" : join(enabled, ",");
    }
  }
  return settings;
}

}  // namespace rdmascope::pmd::devx

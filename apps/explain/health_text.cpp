#include "apps/explain/health_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>

#include "engine/base/text.h"

namespace rdmascope::explain {
namespace {

using namespace analysis;
using rate::Gauge;

constexpr auto kSettingNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"rate_mbps", "the rate"},
    {"fw_ver", "the firmware"},
    {"mtu", "the MTU"},
    {"pfc", "PFC"},
    {"global_pause", "global pause"},
    {"trust", "trust"},
    {"dscp", "the DSCP mapping"},
    {"fec", "FEC"},
    {"pcie.width", "the PCIe width"},
    {"pcie.speed", "the PCIe speed"},
});
constexpr std::size_t kMostDifferencesTold = 8;

/// By code point, from "0-25:0,26:3".
std::map<unsigned, std::string> dscp_priorities(const std::string& mapping) {
  constexpr unsigned kLastCodePoint = 63;
  std::map<unsigned, std::string> priorities;
  for (const std::string& run : split(mapping, ',')) {
    const std::size_t colon = run.find(':');
    for (const unsigned point :
         parse_number_list(run.substr(0, colon), kLastCodePoint).value_or(std::vector<unsigned>{})) {
      priorities[point] = run.substr(colon + 1);
    }
  }
  return priorities;
}

/// Two long mappings hide where they differ, so they are cut down to those code points.
std::pair<std::string, std::string> shorten_mappings(const std::string& own, const std::string& usual) {
  std::map<unsigned, std::string> ours = dscp_priorities(own);
  std::map<unsigned, std::string> theirs = dscp_priorities(usual);
  std::vector<std::string> here;
  std::vector<std::string> there;
  const bool comparable = ours.size() == theirs.size() && (own + usual).find('|') == std::string::npos;
  for (const auto& [point, priority] : ours) {
    if (theirs[point] == priority) continue;
    if (!comparable || theirs[point].empty() || here.size() == kMostDifferencesTold) return {own, usual};
    here.push_back(fmt::format("{} to priority {}", point, priority));
    there.push_back(fmt::format("{} to priority {}", point, theirs[point]));
  }
  return here.empty() ? std::pair(own, usual) : std::pair(join(here), join(there));
}

std::string difference_in_words(const Difference& one) {
  std::string name = setting_name(one.setting);
  name[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[0])));
  const auto [own, usual] =
      one.setting == "dscp" ? shorten_mappings(one.value, one.usual)
                            : std::pair(setting_value(one.setting, one.value), setting_value(one.setting, one.usual));
  return fmt::format("{} is {} here, and {} on {} of the {} {}.", name, own, usual, one.agreeing, one.compared,
                     one.among == Difference::Among::rails ? "similar rails of this host" : "hosts with this port");
}

void add_differences(Explanation& text, const Finding& finding) {
  const std::vector<Difference>& all = finding.differences;
  for (std::size_t i = 0; i < std::min(all.size(), kMostDifferencesTold); ++i) {
    text.evidence.push_back(difference_in_words(all[i]));
  }
  if (all.size() > kMostDifferencesTold) {
    text.evidence.push_back("The same holds for " + plural(all.size() - kMostDifferencesTold, "more setting") + ".");
  }
  if (all.empty() || all.front().odd) return;
  text.headline = fmt::format("similar ports differ in their {}, and none is clearly the odd one",
                              finding.kind == Cause::link_degraded ? "rates" : "settings");
  text.advice = "If they serve different networks, all is well. Otherwise compare them with a host that works.";
}

/// Empty if the link is unknown.
std::string pcie_link_in_words(const PortInfo& port) {
  const PcieState state = pcie_state_of(port);
  if (state == PcieState::unknown) return "";
  const auto link = [&](PcieLink::Of which) { return PcieLink::from(port.settings, which).value_or(PcieLink{}); };
  const PcieLink now = link(PcieLink::Of::now);
  if (state == PcieState::full) return fmt::format("Its PCIe link runs at the card's full {}.", format_pcie(now));
  const std::string line = port.rate_bps == 0 || port.state == rate::LinkState::down
                               ? ""
                               : ", for a line rate of " + format_bps(static_cast<double>(port.rate_bps));
  return fmt::format("Its PCIe link runs at {}{}, and the card can do {}. That carries about {}{}.", format_pcie(now),
                     state == PcieState::degraded ? "" : ", which is all that the slot offers",
                     format_pcie(link(PcieLink::Of::card)), format_bps(now.payload_bps()), line);
}

/// Empty if they are not counted.
std::string pcie_stalls_in_words(const PortInfo& port) {
  const auto share = pcie_stall_share(port);
  if (!share) return "";
  const rate::ReadingTally readings = readings_of(port);
  const double reads = readings[Gauge::pcie_stall_read].peak;
  const double writes = readings[Gauge::pcie_stall_write].peak;
  if (reads + writes == 0) return "PCIe did not stall.";
  return fmt::format(
      "In their worst second, PCIe writes stalled for {:g}% and reads for {:g}% of the time{}.", writes, reads,
      *share > 0 ? fmt::format("; {} of the readings were at {:g}% or more", percent(*share), rate::kBadStall) : "");
}

void add_pcie(Explanation& text, const Finding& finding, const PortInfo& port) {
  const PcieState state = pcie_state_of(port);
  const auto stalls = pcie_stall_share(port);
  text.evidence.insert(text.evidence.end(), {pcie_link_in_words(port), pcie_stalls_in_words(port)});
  constexpr std::string_view kBehindPcie = "NUMA placement, memory bandwidth, the IOMMU and ACS.";
  if (finding.kind == Cause::pcie_degraded && state <= PcieState::slot_suffices && stalls > 0) {
    text.headline = "the card had to wait for PCIe";
    text.advice = fmt::format("The host takes or gives data too slowly. Look at {}", kBehindPcie);
  } else if (finding.kind == Cause::pcie_degraded && state != PcieState::degraded) {
    text.headline = "the slot is slower than the card";
    text.advice = state == PcieState::slot_suffices
                      ? "Nothing, unless the card's other ports need bandwidth too."
                      : "Move the card to a faster slot, or see whether the BIOS limits it.";
  } else if (finding.kind == Cause::slow_receiver && state >= PcieState::slot_too_slow) {
    text.advice = "Fix the PCIe link first: reseat the card and its riser, or move it to a faster slot.";
  } else if (finding.kind == Cause::slow_receiver && state != PcieState::unknown) {
    text.advice = fmt::format("The PCIe link is not degraded, so look behind it: {}", kBehindPcie);
  }
}

void add_state(Explanation& text, const PortInfo& port) {
  if (port.state == rate::LinkState::unknown) {
    text.headline = "the link went down, and no traffic followed";
    text.evidence.emplace_back("Its state was not recorded, so it may have come back and stayed idle.");
  } else if (port.state != rate::LinkState::down) {
    text = {"the link is up, but the port is not active",
            {fmt::format("The port's state is {}.", state_name(port.state))},
            "Check that a subnet manager runs and has configured this port."};
  } else if (is_uncabled(port)) {
    text = {"the port has never been up",
            {"Its state is DOWN, and it has counted no traffic and no loss of its link."},
            "Nothing, if it has no cable. Otherwise check the cable and the switch's port."};
  } else {
    text.evidence.emplace_back(port.was_active ? "The port was active, and then its state became DOWN."
                               : port.readings.ever_up()
                                   ? "The port's state was DOWN throughout, but it has been up before."
                                   : "The port's state was DOWN throughout.");
  }
}

void add_members(Explanation& text, const PortInfo& port) {
  text = {"a member of the bond is down",
          {fmt::format("Down: {}, of {} members.", setting_text(port.settings, "bond_members_down"),
                       setting_text(port.settings, "bond_members"))},
          "Check that member's cable and its port on the switch."};
}

void add_bit_errors(Explanation& text, const Finding& finding, const PortInfo& port) {
  const rate::ReadingTally readings = readings_of(port);
  if (readings.corrected_bits == 0) return;
  text.evidence.push_back(fmt::format("The bit error rate before FEC was {}{}.",
                                      format_error_rate(readings.bit_error_rate().value_or(0)),
                                      readings.bits_from_line_rate ? ", of the bits that the line rate allows" : ""));
  if (std::ranges::all_of(finding.counts, [](const Count& count) { return count.signal == Signal::fec_corrected; })) {
    text.headline = "the link has almost too many bit errors for FEC to correct";
  }
}

void add_temperature(Explanation& text, const PortInfo& port) {
  const auto worst = worst_temperature_of(port);
  if (!worst) return;
  const std::string_view part = worst->sensor == Gauge::module_temperature ? "module" : "NIC's chip";
  text.headline =
      fmt::format("the {} is {}", part, worst->peak < worst->limit ? "near its temperature limit" : "too hot");
  text.evidence.push_back(fmt::format("It reached {:.0f} C. {} {:.0f} C.", std::floor(worst->peak),
                                      worst->limit_assumed ? "It states no limit; a usual one is" : "Its limit is",
                                      worst->limit));
}

}  // namespace

std::string setting_name(const std::string& key) {
  const auto* known = std::ranges::find(kSettingNames, key, &std::pair<std::string_view, std::string_view>::first);
  if (known != kSettingNames.end()) return std::string(known->second);
  return topic_of_setting(key) == SettingTopic::dcqcn ? "DCQCN's " + key.substr(key.find('.') + 1) : key;
}

std::string setting_value(const std::string& key, const std::string& value) {
  if (key == "pfc") return value == "none" ? "off" : "on for priority " + value;
  if (key == "pcie.width") return "x" + value;
  if (key == "pcie.speed") return value + " GT/s";
  const auto megabits = setting_number({{key, value}}, "rate_mbps");
  return megabits ? format_bps(*megabits * 1e6) : value;
}

std::string_view state_name(rate::LinkState state) {
  return std::array{"", "DOWN", "INIT", "ARMED", "ACTIVE"}.at(static_cast<std::size_t>(state));
}

std::string format_pcie(const PcieLink& link) { return fmt::format("{:g} GT/s x{:g}", link.gigatransfers, link.lanes); }

std::string format_error_rate(double rate) { return rate == 0 ? "0" : fmt::format("{:.1e}", rate); }

void add_health(Explanation& text, const Finding& finding, const PortInfo& port) {
  if (finding.kind == Cause::link_down) add_state(text, port);
  if (finding.kind == Cause::link_degraded && lacks_members(port)) add_members(text, port);
  if (finding.kind == Cause::link_errors) add_bit_errors(text, finding, port);
  if (finding.kind == Cause::pcie_degraded || finding.kind == Cause::slow_receiver) add_pcie(text, finding, port);
  if (finding.kind == Cause::overheating) add_temperature(text, port);
  add_differences(text, finding);
  std::erase(text.evidence, "");
}

std::string change_in_words(const rate::SettingChange& change) {
  return fmt::format("{} was {}, and {} from {} on", setting_name(change.key), setting_value(change.key, change.before),
                     setting_value(change.key, change.after), format_time(change.time_ns).substr(0, 19));
}

}  // namespace rdmascope::explain

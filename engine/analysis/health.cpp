#include "engine/analysis/health.h"

#include <algorithm>

namespace rdmascope::analysis {
namespace {

using rate::Gauge;

/// The top of the commercial range for modules, and a usual limit for a NIC's chip.
constexpr double kUsualModuleLimit = 70;
constexpr double kUsualChipLimit = 105;
constexpr double kDegreesNearLimit = 5;

}  // namespace

rate::ReadingTally readings_of(const PortInfo& port) {
  return port.live ? port.readings.recent() : port.readings.whole();
}

bool is_uncabled(const PortInfo& port) {
  return port.state == rate::LinkState::down && !port.was_active && port.readings.ever_up() == false;
}

bool lacks_members(const PortInfo& port) {
  const std::string down = setting_text(port.settings, "bond_members_down");
  return port.state == rate::LinkState::active && !down.empty() && down != "none";
}

PcieState pcie_state_of(const PortInfo& port) {
  const auto now = PcieLink::from(port.settings, PcieLink::Of::now);
  const auto card = PcieLink::from(port.settings, PcieLink::Of::card);
  if (!now || !card) return PcieState::unknown;
  const auto reaches = [&](const PcieLink& other) {
    return now->gigatransfers >= std::min(card->gigatransfers, other.gigatransfers) &&
           now->lanes >= std::min(card->lanes, other.lanes);
  };
  if (reaches(*card)) return PcieState::full;
  if (!reaches(PcieLink::from(port.settings, PcieLink::Of::slot).value_or(*card))) return PcieState::degraded;
  return now->payload_bps() >= static_cast<double>(port.rate_bps) ? PcieState::slot_suffices : PcieState::slot_too_slow;
}

std::optional<double> pcie_stall_share(const PortInfo& port) {
  const rate::ReadingTally readings = readings_of(port);
  std::optional<double> share;
  for (const Gauge gauge : {Gauge::pcie_stall_read, Gauge::pcie_stall_write}) {
    const rate::GaugeTally& stalls = readings[gauge];
    if (stalls.samples == 0) continue;
    share = std::max(share.value_or(0), static_cast<double>(stalls.bad_stalls) / static_cast<double>(stalls.samples));
  }
  return share;
}

std::optional<Temperature> temperature_of(const PortInfo& port, Gauge sensor) {
  const rate::GaugeTally tally = readings_of(port)[sensor];
  if (tally.samples == 0) return std::nullopt;
  const bool module = sensor == Gauge::module_temperature;
  const auto limit = setting_number(port.settings, module ? "temperature_limit.module" : "temperature_limit.chip");
  return Temperature{sensor, tally.peak, limit.value_or(module ? kUsualModuleLimit : kUsualChipLimit), !limit};
}

std::optional<Temperature> worst_temperature_of(const PortInfo& port) {
  const auto module = temperature_of(port, Gauge::module_temperature);
  const auto chip = temperature_of(port, Gauge::chip_temperature);
  if (!module || !chip) return module ? module : chip;
  return module->limit - module->peak <= chip->limit - chip->peak ? module : chip;
}

std::optional<Severity> judge_pcie(const PortInfo& port, const Parameters& parameters) {
  const PcieState state = pcie_state_of(port);
  const double stalled = pcie_stall_share(port).value_or(0);
  if (state <= PcieState::full && stalled == 0) return std::nullopt;
  const bool harms = state >= PcieState::slot_too_slow || stalled >= parameters.critical_share;
  return harms && !is_uncabled(port) ? Severity::warning : Severity::info;
}

std::optional<Severity> judge_temperature(const PortInfo& port) {
  const auto worst = worst_temperature_of(port);
  if (!worst || worst->peak < worst->limit - kDegreesNearLimit) return std::nullopt;
  return worst->peak < worst->limit ? Severity::info : worst->limit_assumed ? Severity::warning : Severity::critical;
}

std::optional<Severity> judge_bit_errors(const PortInfo& port, const Parameters& parameters) {
  const bool high = readings_of(port).bit_error_rate() >= parameters.bit_error_rate;
  return high ? std::optional(Severity::warning) : std::nullopt;
}

}  // namespace rdmascope::analysis

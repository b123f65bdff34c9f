#include "apps/serve/link_metrics.h"

#include "engine/analysis/health.h"

namespace rdmascope::serve {
namespace {

constexpr Metric kLinkUp{"rdmascope_link_up", MetricType::gauge, "Whether the port's state is ACTIVE."};
constexpr Metric kSettingsInfo{"rdmascope_settings_info", MetricType::gauge, "How the port is set up; always 1."};
constexpr Metric kBitErrors{"rdmascope_bit_error_ratio", MetricType::gauge,
                            "The share of received bits that FEC corrected in the last minute."};
constexpr Metric kLanes{"rdmascope_pcie_lanes", MetricType::gauge,
                        "The PCIe link's width, and the most that its ends can do."};
constexpr Metric kTransfers{"rdmascope_pcie_transfers_per_second", MetricType::gauge, "Likewise, the speed of a lane."};
constexpr Metric kStall{"rdmascope_pcie_stall_ratio", MetricType::gauge,
                        "The most of a second that the NIC waited for PCIe in the last minute."};
constexpr Metric kTemperature{"rdmascope_temperature_celsius", MetricType::gauge, "The highest in the last minute."};
constexpr Metric kTemperatureLimit{"rdmascope_temperature_limit_celsius", MetricType::gauge, "The sensor's own limit."};

}  // namespace

void add_link_metrics(Exposition& page, const Labels& port, const rate::PortInfo& info) {
  using rate::Gauge;
  using Of = PcieLink::Of;
  if (info.state != rate::LinkState::unknown)
    page.add(kLinkUp, port, info.state == rate::LinkState::active ? "1" : "0");

  Labels settings = port;
  for (const char* key : {"fw_ver", "mtu", "pfc", "trust", "fec"}) {
    if (info.settings.contains(key)) settings = settings.with(key, info.settings.at(key));
  }
  if (settings.text() != port.text()) page.add(kSettingsInfo, settings, "1");

  for (const auto& [which, name] : {std::pair{Of::now, "link"}, {Of::card, "card"}, {Of::slot, "slot"}}) {
    const auto link = PcieLink::from(info.settings, which);
    if (!link) continue;
    page.add(kLanes, port.with("of", name), link->lanes);
    page.add(kTransfers, port.with("of", name), link->gigatransfers * 1e9);
  }

  const rate::ReadingTally readings = analysis::readings_of(info);
  if (const auto errors = readings.bit_error_rate()) page.add(kBitErrors, port, *errors);
  for (const auto& [stall, name] : {std::pair{Gauge::pcie_stall_read, "read"}, {Gauge::pcie_stall_write, "write"}}) {
    if (readings[stall].samples != 0) page.add(kStall, port.with("operation", name), readings[stall].peak / 100);
  }
  for (const auto& [sensor, name] :
       {std::pair{Gauge::module_temperature, "module"}, {Gauge::chip_temperature, "chip"}}) {
    const auto temperature = analysis::temperature_of(info, sensor);
    if (!temperature) continue;
    page.add(kTemperature, port.with("sensor", name), temperature->peak);
    if (!temperature->limit_assumed) page.add(kTemperatureLimit, port.with("sensor", name), temperature->limit);
  }
}

}  // namespace rdmascope::serve

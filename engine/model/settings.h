#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/model/schema.h"

namespace rdmascope {

/// What a port is and how it is set up, by the keys of doc/formats.md. What could not be read is absent.
///
/// Settings travel in the metadata of a port's streams, so a change is a new stream.
using Settings = Metadata;

enum class SettingTopic : std::uint8_t {
  identity,  ///< What kind of port it is. Only ports of one identity are compared.
  rate,
  firmware,
  mtu,
  pfc,
  trust,
  dscp,
  dcqcn,
  fec,
  bond,
  pcie,
  temperature_limit,
};

/// Nothing for a key that is no setting.
[[nodiscard]] std::optional<SettingTopic> topic_of_setting(std::string_view key);

/// None for another node's port or a QP set.
[[nodiscard]] Settings settings_of(const Schema& stream);

/// Empty if it is absent.
[[nodiscard]] std::string setting_text(const Settings& settings, const std::string& key);
/// Nothing unless it is a finite number above 0.
[[nodiscard]] std::optional<double> setting_number(const Settings& settings, const std::string& key);

struct PcieLink {
  enum class Of : std::uint8_t { now, card, slot };  ///< As it has trained, or the most that one of its ends can do.

  double gigatransfers = 0;  ///< A second, on each lane.
  double lanes = 0;

  [[nodiscard]] static std::optional<PcieLink> from(const Settings& settings, Of which);
  /// About what is left for data, after the line code and the packets' headers.
  [[nodiscard]] double payload_bps() const;
  bool operator==(const PcieLink&) const = default;
};

}  // namespace rdmascope

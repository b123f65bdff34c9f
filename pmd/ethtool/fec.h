#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/model/source.h"

/// Forward error correction, from ethtool's netlink interface.
namespace rdmascope::pmd::ethtool {

/// "rs", "baser", "llrs" or "off"; empty if the driver does not say.
[[nodiscard]] std::string active_fec(int netdev_index);

/// The FEC counters that the driver fills, except for the roles that its `statistics` have. The offer has no port yet.
[[nodiscard]] std::optional<Offer> offer_fec(int netdev_index, std::span<const Counter> statistics);

}  // namespace rdmascope::pmd::ethtool

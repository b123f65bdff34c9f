#include "pmd/ethtool/fec.h"

#include <linux/ethtool.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>

#include <algorithm>

#include "engine/model/catalog.h"
#include "pmd/ethtool/query.h"

namespace rdmascope::pmd::ethtool {
namespace {

struct FecMode {
  std::uint32_t bit;
  std::string_view name;
  std::string_view prefix;  ///< Of its block counters. Reed-Solomon's are named as by `fwctl`, so only one reads them.
};
constexpr FecMode kFecModes[] = {
    {ETHTOOL_LINK_MODE_FEC_NONE_BIT, "off", ""},
    {ETHTOOL_LINK_MODE_FEC_RS_BIT, "rs", "rs_fec_"},
    {ETHTOOL_LINK_MODE_FEC_BASER_BIT, "baser", "fc_fec_"},
    {ETHTOOL_LINK_MODE_FEC_LLRS_BIT, "llrs", "rs_fec_"},
};

struct FecStatistic {
  unsigned attribute;
  std::string_view name;
  std::string_view role;
};
constexpr FecStatistic kFecStatistics[] = {
    {ETHTOOL_A_FEC_STAT_CORRECTED, "corrected_blocks", "fec_corrected"},
    {ETHTOOL_A_FEC_STAT_UNCORR, "uncorrectable_blocks", "fec_uncorrectable"},
    {ETHTOOL_A_FEC_STAT_CORR_BITS, "corrected_bits", "corrected_bits"},
};

/// 0 on a kernel before 5.6.
std::uint16_t ethtool_family() {
  Query query(NETLINK_GENERIC, GENL_ID_CTRL, genlmsghdr{.cmd = CTRL_CMD_GETFAMILY, .version = 1});
  mnl_attr_put_strz(query.request(), CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
  if (query.ask() != 0) return 0;
  return value_in<std::uint16_t>(find_attribute(query.reply(), CTRL_ATTR_FAMILY_ID)).value_or(0);
}

class FecQuery : public Query {
 public:
  FecQuery(int netdev_index, std::uint32_t flags)
      : Query(NETLINK_GENERIC, ethtool_family(),
              genlmsghdr{.cmd = ETHTOOL_MSG_FEC_GET, .version = ETHTOOL_GENL_VERSION}) {
    nlattr* header = mnl_attr_nest_start(request(), ETHTOOL_A_FEC_HEADER);
    mnl_attr_put_u32(request(), ETHTOOL_A_HEADER_DEV_INDEX, static_cast<std::uint32_t>(netdev_index));
    mnl_attr_put_u32(request(), ETHTOOL_A_HEADER_FLAGS, flags | ETHTOOL_FLAG_COMPACT_BITSETS);
    mnl_attr_nest_end(request(), header);
  }

  /// Null if the driver does not say.
  [[nodiscard]] const FecMode* mode() const noexcept {
    const auto active = value_in<std::uint32_t>(find_attribute(reply(), ETHTOOL_A_FEC_ACTIVE));
    const FecMode* mode = std::ranges::find(kFecModes, active.value_or(0), &FecMode::bit);
    return mode != std::end(kFecModes) ? mode : nullptr;
  }

  /// The total, which comes before the lanes. One that the driver does not count is there, but empty.
  [[nodiscard]] std::optional<std::uint64_t> total(unsigned attribute) const noexcept {
    return value_in<std::uint64_t>(find_attribute(find_attribute(reply(), ETHTOOL_A_FEC_STATS), attribute));
  }
};

class FecDriver final : public Driver {
 public:
  FecDriver(int netdev_index, const FecMode* mode, std::span<const Counter> chosen)
      : query_(netdev_index, ETHTOOL_FLAG_STATS), mode_(mode) {
    for (const Counter& counter : chosen) {
      const auto named = [&](const FecStatistic& one) { return counter.name.ends_with(one.name); };
      attributes_.push_back(std::ranges::find_if(kFecStatistics, named)->attribute);
    }
  }

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
    if (const int error = query_.ask()) {
      return {.outcome = error == ENODEV ? Outcome::gone : Outcome::failed, .error = static_cast<std::uint16_t>(error)};
    }
    // Another code has other counters.
    ReadResult result{.outdated = query_.mode() != mode_};
    for (std::size_t i = 0; i < attributes_.size(); ++i) {
      const auto total = query_.total(attributes_[i]);
      raw[i] = total.value_or(0);
      if (total && !result.outdated) continue;
      errors[i] = ENODATA;
      result.outcome = Outcome::partial;
    }
    return result;
  }

 private:
  FecQuery query_;
  const FecMode* mode_;
  std::vector<unsigned> attributes_;
};

}  // namespace

std::string active_fec(int netdev_index) {
  FecQuery query(netdev_index, 0);
  return query.ask() == 0 && query.mode() != nullptr ? std::string(query.mode()->name) : "";
}

std::optional<Offer> offer_fec(int netdev_index, std::span<const Counter> statistics) {
  FecQuery query(netdev_index, ETHTOOL_FLAG_STATS);
  const FecMode* mode = query.ask() == 0 ? query.mode() : nullptr;
  // The counters of a code that is not in use stay 0, which would pass for a clean link.
  if (mode == nullptr || mode->prefix.empty()) return std::nullopt;
  Offer offer{.topic = "fec", .burden = Burden::rtnl, .default_period_ns = kSecond};
  for (const auto& [attribute, name, role] : kFecStatistics) {
    if (!query.total(attribute) || std::ranges::count(statistics, role, &Counter::role) != 0) continue;
    offer.counters.push_back({.name = std::string(mode->prefix).append(name),
                              .role = std::string(role),
                              .rank = static_cast<std::uint8_t>(catalog::Layer::netdev),
                              .unit = Unit::events,
                              .help = std::string(catalog::find_role(role)->help)});
  }
  offer.open = [netdev_index, mode](std::span<const Counter> chosen) {
    return std::make_unique<FecDriver>(netdev_index, mode, chosen);
  };
  return offer.counters.empty() ? std::nullopt : std::optional(std::move(offer));
}

}  // namespace rdmascope::pmd::ethtool

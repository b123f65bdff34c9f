#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/counter.h"
#include "engine/model/device.h"

/// What each of the kernel's counter names means. Every source takes its roles from here, so that one counter has one
/// meaning however it is read; a source then sets the width and behaviour of its own path.
namespace rdmascope::catalog {

struct Role {
  std::string_view name;
  Unit unit;
  bool urgent;  ///< A congestion or byte counter: it gets the short period.
  std::string_view help;
};

/// Where a row differs from its family's and its role's defaults.
struct Traits {
  Unit unit = Unit::unknown;  ///< The role's; without a role, events.
  Scale scale = {};
  std::uint8_t bits = 0;  ///< The family's.
  std::uint8_t rank = 0;  ///< Added to the family's.
  bool gauge = false;
  bool borrowed = false;  ///< Another family's name, taken over by some versions of this driver.
  Nanos refresh_ns = 0;   ///< The family's.
};

struct Row {
  std::string_view name;  ///< "{p}" stands for a priority, 0 to 7, and one "*" for any text. The first match holds.
  std::string_view role;
  std::string_view help;  ///< If empty, the role's.
  Traits traits;
};

/// Counters of one port may come from all three, so each has ranks of its own: they never add up with another's.
enum class Layer : std::uint8_t { rdma = 0, netdev = 10, pma = 20 };

/// For a driver that is at risk when it is read often. A period that the user asks for may be shorter.
struct PeriodLimit {
  Nanos shortest_default_ns = 0;
  std::string_view reason;
};

struct Family {
  std::string_view name;
  std::string_view title;  ///< The hardware, for people.
  Layer layer = Layer::rdma;
  std::span<const Row> rows;
  std::uint8_t bits = 64;  ///< Also of the counters that have no row.
  Nanos refresh_ns = 0;
  std::string_view base;           ///< A family whose rows hold here too.
  std::string_view netdev_driver;  ///< As `ethtool -i` gives it, where that is an RDMA family's name too.
  PeriodLimit period_limit;
};

[[nodiscard]] std::span<const Family> families();
[[nodiscard]] const Family* find_family(std::string_view name);

/// A row with its defaults filled in, and its name as the table has it. With families() it makes the manual's tables.
[[nodiscard]] Counter describe(const Family& family, const Row& row);

[[nodiscard]] std::span<const Role> roles();
[[nodiscard]] const Role* find_role(std::string_view name);

/// The counter `name` of `family` as the kernel shows it. A family is an RDMA driver ("mlx5", "irdma"), a netdev driver
/// ("mlx5_core", "ice") or "ib_pma". An unknown counter has its family's width, wraps, and has no role.
[[nodiscard]] Counter describe(std::string_view family, std::string_view name);

/// The statistic `name` of a netdev whose driver `ethtool -i` gives as `driver`.
[[nodiscard]] Counter describe_statistic(std::string_view driver, std::string_view name);

/// The PMA counter `name` of a port of `device`. One that is never filled there has no role.
[[nodiscard]] Counter describe_pma(const Device& device, LinkLayer link_layer, std::string_view name);

/// Where a counter with a role is counted. A partial one is a netdev's.
[[nodiscard]] Layer layer_of(const Counter& counter);

/// Whether a counter may give its role's value for a port of `family`. Some that have the role count something else.
[[nodiscard]] bool speaks_for_port(std::string_view family, LinkLayer link_layer, const Counter& counter);

/// `usual`, or the shortest period at which the hw_counters of `family` are read by default if that is longer.
[[nodiscard]] Nanos safe_period(std::string_view family, Nanos usual);

/// The RDMA families that fit these hw_counters names best, and equally well.
[[nodiscard]] std::vector<std::string_view> candidates(std::span<const std::string> names);

/// The RDMA family that these hw_counters names belong to, or "" if they don't tell.
[[nodiscard]] std::string_view recognise(std::span<const std::string> names);

/// A group of hw_counters. If `family` is unknown, each still has the role on which all the families that fit agree.
[[nodiscard]] std::vector<Counter> describe_hw_counters(std::string_view family, std::span<const std::string> names);

struct Found : Counter {
  std::string_view family;  ///< The first that has the name.
};

/// A kernel name of any family, in any letter case: for columns of other samplers' files.
[[nodiscard]] std::optional<Found> find(std::string_view name);

}  // namespace rdmascope::catalog

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/counter.h"

/// What each of the kernel's counter names means. Every source takes its roles from here, so that one counter has one
/// meaning however it is read; a source then sets the width and behaviour of its own path.
namespace rdmascope::catalog {

struct Role {
  std::string_view name;
  Unit unit;
  bool urgent;  ///< A congestion or byte counter: it gets the short period.
  std::string_view help;
};

[[nodiscard]] std::span<const Role> roles();
[[nodiscard]] const Role* find_role(std::string_view name);

/// The counter `name` of `family` as the kernel shows it. A family is an RDMA driver ("mlx5", "irdma"), a netdev driver
/// ("mlx5_core", "ice") or "ib_pma". An unknown counter is 64 bits wide, wraps, and has no role.
[[nodiscard]] Counter describe(std::string_view family, std::string_view name);

/// The RDMA family that these hw_counters names belong to, or "" if they don't tell.
[[nodiscard]] std::string_view recognise(std::span<const std::string> names);

/// A kernel name of any family, in any letter case: for columns of other samplers' files.
[[nodiscard]] std::optional<Counter> find(std::string_view name);

}  // namespace rdmascope::catalog

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "engine/model/driver.h"
#include "pmd/bar/family.h"
#include "pmd/bar/mapping.h"
#include "pmd/bar/reset_memory.h"

namespace rdmascope::pmd::bar {

/// One function's copy of a register.
struct Location {
  std::uint32_t offset;
  std::uint8_t bits;
};

enum class Health : std::uint8_t { well, revoked, silent, resetting };

/// What a reading of the status register says.
[[nodiscard]] Health health_of(const Mapping& bar, StatusRegister status, std::uint32_t reading) noexcept;
[[nodiscard]] std::string_view describe(Health health);

/// A driver that loads `locations` in that order, and then the status register once. It is fastest if equal widths are
/// neighbours. Opening it loads nothing.
[[nodiscard]] std::unique_ptr<Driver> open_reader(
    std::shared_ptr<const Mapping> bar, const Family& family, std::span<const Location> locations,
    std::shared_ptr<ResetMemory> memory = std::make_shared<ResetMemory>());

}  // namespace rdmascope::pmd::bar

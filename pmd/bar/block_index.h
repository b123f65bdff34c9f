#pragma once

#include <cstdint>

#include "pmd/bar/family.h"
#include "pmd/bar/mapping.h"

namespace rdmascope::pmd::bar {

/// Which copy of `block` counts for the function behind `bar`. It is asked of the device, since a guest's PCI address
/// says nothing about it. Throws an Error if the answer cannot be trusted: a neighbour's counts would look just as
/// good.
[[nodiscard]] std::uint32_t find_index(const Mapping& bar, const Block& block, bool allow_unverified);

}  // namespace rdmascope::pmd::bar

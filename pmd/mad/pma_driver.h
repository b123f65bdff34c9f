#pragma once

#include <memory>
#include <span>

#include "engine/model/counter.h"
#include "engine/model/driver.h"
#include "pmd/mad/session.h"

namespace rdmascope::pmd::mad {

/// The counters of a port whose node has these capabilities.
[[nodiscard]] std::vector<Counter> pma_counters(Capabilities capabilities);

/// Asks only for the attributes that hold `chosen`, which are among pma_counters().
[[nodiscard]] std::unique_ptr<Driver> open_pma_driver(std::shared_ptr<Session> session, Target target,
                                                      Capabilities capabilities, std::span<const Counter> chosen);

}  // namespace rdmascope::pmd::mad

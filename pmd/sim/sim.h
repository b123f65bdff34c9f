#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// The simulated NICs behind `--demo`. Both makers throw a UsageError for a scenario that does not exist.
namespace rdmascope::pmd::sim {

[[nodiscard]] std::shared_ptr<Discovery> make_discovery(const Options& options);
[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

}  // namespace rdmascope::pmd::sim

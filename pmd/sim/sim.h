#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// The simulated NICs behind `--demo`.
namespace rdmascope::pmd::sim {

[[nodiscard]] std::shared_ptr<Discovery> make_discovery(const Options& options);
[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

}  // namespace rdmascope::pmd::sim

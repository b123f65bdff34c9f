#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// A netdev's driver statistics, as `ethtool -S` shows them: pause frames, discards and PCIe stalls.
namespace rdmascope::pmd::ethtool {

[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

/// The ordinary NICs and veths that `--device` names. Null without one, or under a copy of /sys.
[[nodiscard]] std::shared_ptr<Discovery> make_discovery(const Options& options);

}  // namespace rdmascope::pmd::ethtool

#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// InfiniBand management datagrams: the port counters of this host and of any other node on its fabric.
namespace rdmascope::pmd::mad {

/// For devices that only libibumad sees, as under a fabric simulator. Null if there can be none.
[[nodiscard]] std::shared_ptr<Discovery> make_discovery(const Options& options);

/// Throws a UsageError for a malformed --lid.
[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

}  // namespace rdmascope::pmd::mad

#pragma once

#include <string>
#include <vector>

#include "engine/model/source.h"
#include "pmd/options.h"

namespace rdmascope::pmd {

/// What `--source` accepts.
[[nodiscard]] std::vector<std::string> source_names();

/// The discoveries and sources that `options` call for.
[[nodiscard]] Backends make_backends(const Options& options);

}  // namespace rdmascope::pmd

#pragma once

#include "apps/serve/exposition.h"
#include "apps/serve/snapshot.h"

namespace rdmascope::serve {

/// The series named rdmascope_*. doc/prometheus.md lists them.
void add_own_metrics(Exposition& page, const Snapshot& snapshot);

}  // namespace rdmascope::serve

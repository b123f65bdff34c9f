#pragma once

#include "apps/serve/exposition.h"
#include "apps/serve/snapshot.h"

namespace rdmascope::serve {

/// The series of node_exporter's infiniband collector, with its names, labels and units.
void add_node_metrics(Exposition& page, const Snapshot& snapshot);

}  // namespace rdmascope::serve

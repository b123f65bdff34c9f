#pragma once

#include "apps/serve/exposition.h"
#include "apps/serve/snapshot.h"

namespace rdmascope::serve {

/// A port's link state, bit error rate, PCIe link, temperatures and settings. What is unknown is absent.
void add_link_metrics(Exposition& page, const Labels& port, const rate::PortInfo& info);

}  // namespace rdmascope::serve

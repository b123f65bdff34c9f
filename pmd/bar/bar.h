#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// Counters loaded straight from a NIC's first BAR.
namespace rdmascope::pmd::bar {

[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

/// Supported PCI functions that have no RDMA device. Null unless `--device` or `--source bar` asks for them.
[[nodiscard]] std::shared_ptr<Discovery> make_discovery(const Options& options);

}  // namespace rdmascope::pmd::bar

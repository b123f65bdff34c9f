#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// RDMA netlink: all of a port's hw_counters in one request, past the sysfs cache.
namespace rdmascope::pmd::netlink {

/// Throws a UsageError if `--enable-optional` names a counter that no port has.
[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

/// The devices that the kernel knows and /sys does not show, as in a container. Null under another `--sysfs-root`.
[[nodiscard]] std::shared_ptr<Discovery> make_discovery(const Options& options);

}  // namespace rdmascope::pmd::netlink

#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// Counters asked straight of mlx5 firmware. Two sources share its mailboxes, and differ in the way to its queue.
namespace rdmascope::pmd::mlx5 {

/// Congestion and traffic through rdma-core's DEVX. Where fwctl may be used, pause joins them in the same frame.
[[nodiscard]] std::shared_ptr<Source> make_devx_source(const Options& options);
/// All of that, and the link's registers, through the kernel's fwctl.
[[nodiscard]] std::shared_ptr<Source> make_fwctl_source(const Options& options);

}  // namespace rdmascope::pmd::mlx5

#pragma once

#include <memory>

#include "engine/model/source.h"
#include "pmd/options.h"

/// The kernel's files under class/infiniband: they exist for every vendor, and anyone may read them.
namespace rdmascope::pmd::sysfs {

[[nodiscard]] std::shared_ptr<Discovery> make_discovery(const Options& options);
[[nodiscard]] std::shared_ptr<Source> make_source(const Options& options);

}  // namespace rdmascope::pmd::sysfs

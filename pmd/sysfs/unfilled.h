#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/source.h"

namespace rdmascope::pmd::sysfs {

/// The present reading of one of a port's hw_counters; nothing if it cannot be read.
using ReadCounter = std::function<std::optional<std::uint64_t>(const std::string& name)>;

/// Takes out of a port's hw_counters those that its driver shows but does not fill, and says so in `survey`. While the
/// readings cannot tell, the counters that are always filled stand for their roles, and the survey is to be repeated.
/// `read` is called only for drivers that are known to have such counters.
void drop_unfilled(const Device& device, std::uint32_t port, const ReadCounter& read, std::vector<Counter>& counters,
                   Survey& survey);

}  // namespace rdmascope::pmd::sysfs

#pragma once

#include <string>
#include <vector>

#include "engine/model/schema.h"

namespace rdmascope::ring {

/// `directory`, or the default engine's if that is null. Throws a SystemError if none is running.
[[nodiscard]] std::string directory_or_default(const char* directory);

/// Sorted by name. Skips a file that it cannot understand, unless it can understand none: then it throws an Error.
[[nodiscard]] std::vector<Schema> list_streams(const std::string& directory);

/// Throws a SystemError of ENOENT: `owner` has no `kind` of that `name`, but has these.
[[noreturn]] void throw_unknown(const std::string& owner, const std::string& kind, const std::string& name,
                                const std::vector<std::string>& existing);

}  // namespace rdmascope::ring

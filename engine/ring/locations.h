#pragma once

#include <string>

/// Where rings are kept, and whether a place is safe from other users.
namespace rdmascope::ring {

/// In a ring directory: where recorders listen for `trigger`.
inline constexpr const char* kTriggerSocket = ".trigger";

/// Where `run` publishes by default: /run/rdmascope if this user may write there, else /dev/shm/rdmascope-UID.
[[nodiscard]] std::string default_directory_for_writing();
/// The first of those two in which an engine is running, or "". One that another user could have planted is ignored.
[[nodiscard]] std::string find_default_engine();

/// How a user other than this one and root could write to the directory at the absolute `path` or replace it, with the
/// remedy; or "" if none could.
[[nodiscard]] std::string exposure_of(const std::string& path);

}  // namespace rdmascope::ring

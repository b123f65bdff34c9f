#pragma once

#include <string>

#include "engine/base/fd.h"
#include "engine/model/schema.h"
#include "engine/ring/layout.h"

namespace rdmascope::ring {

/// The part of a ring file that never changes.
struct Description {
  layout::Geometry geometry;
  Schema schema;
};

/// Read-only. Throws a SystemError, whose text leaves naming the file to the caller.
[[nodiscard]] Fd open_ring(const std::string& path);

/// Throws an Error unless every offset and size is aligned and inside the file.
[[nodiscard]] Description read_description(const Fd& file);

}  // namespace rdmascope::ring

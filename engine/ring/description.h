#pragma once

#include <string>

#include "engine/base/fd.h"
#include "engine/model/schema.h"
#include "engine/ring/layout.h"

namespace rdmascope::ring {

/// A ring file, open to read, and the part of it that never changes.
struct Description {
  Fd file;
  layout::Geometry geometry{};
  Schema schema;
};

/// Throws an Error that names the file, unless every offset and size is aligned and inside it.
[[nodiscard]] Description open_ring(const std::string& path);

}  // namespace rdmascope::ring

#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/base/fd.h"
#include "engine/model/schema.h"
#include "engine/ring/layout.h"

/// How large a new ring is, and where its parts go.
namespace rdmascope::ring {

/// The offsets of a ring that has no slots yet.
[[nodiscard]] layout::Geometry lay_out(const Schema& schema, std::size_t schema_bytes);

/// About half a second of history, within limits on size and count.
[[nodiscard]] std::uint64_t default_slot_count(Nanos period, std::uint64_t slot_bytes);

/// Gives `file` real pages for `bytes` of slots, or for the default if that is 0, and completes `geometry`. Settles
/// for less if the file system is short of space. Throws an Error if even the smallest ring does not fit.
void allocate_slots(const Fd& file, layout::Geometry& geometry, Nanos period, std::uint64_t bytes);

}  // namespace rdmascope::ring

#pragma once

#include <vector>

#include "engine/model/frame.h"
#include "engine/model/roles.h"
#include "engine/model/schema.h"
#include "engine/ring/client/rdmascope.h"

/// The model as the C header's structures.
namespace rdmascope::ring {

/// Owns all that an rdmascope_stream points to.
class CStream {
 public:
  explicit CStream(Schema schema);
  CStream(const CStream&) = delete;
  CStream& operator=(const CStream&) = delete;

  [[nodiscard]] const rdmascope_stream* get() const noexcept { return &stream_; }

 private:
  Schema schema_;
  std::vector<RoleSum> sums_;
  std::vector<const char*> aliases_;
  std::vector<const char*> metadata_;
  std::vector<rdmascope_counter> counters_;
  std::vector<rdmascope_role> roles_;
  std::vector<const rdmascope_counter*> counter_pointers_;
  std::vector<const rdmascope_role*> role_pointers_;
  rdmascope_stream stream_{};
};

[[nodiscard]] inline rdmascope_frame to_c(const FrameHeader& header) noexcept {
  return {.seq = header.seq,
          .time_ns = header.time_ns,
          .read_ns = header.read_ns,
          .lost = header.lost,
          .missed = header.missed,
          .flags = header.flags};
}

}  // namespace rdmascope::ring

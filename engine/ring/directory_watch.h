#pragma once

#include <optional>
#include <string>

#include "engine/base/nanos.h"

namespace rdmascope::ring {

/// Says when the files of a ring directory need an inspection, which takes several system calls each.
class DirectoryWatch {
 public:
  /// Glances at the directory if that is due, or at once if `urgent`. It keeps saying yes until inspected() is called.
  [[nodiscard]] bool needs_inspection(const std::string& directory, Nanos now, bool urgent);
  void inspected(Nanos now) noexcept;

 private:
  std::optional<Nanos> seen_mtime_;
  Nanos next_glance_ = 0;
  Nanos next_inspection_ = 0;
};

}  // namespace rdmascope::ring

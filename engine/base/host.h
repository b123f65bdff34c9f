#pragma once

#include <unistd.h>

#include <array>
#include <climits>
#include <string>

namespace rdmascope {

/// Empty if it cannot be told.
[[nodiscard]] inline std::string host_name() {
  std::array<char, HOST_NAME_MAX + 2> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace rdmascope

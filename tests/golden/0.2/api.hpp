// What this version's rdmascope.hpp adds to that of 0.1. It is compiled and never run.
#include "../0.1/api.hpp"

inline std::uint64_t use_value(const rdmascope::client::Frame& frame, const rdmascope_role& role) {
  return frame.value(role);
}

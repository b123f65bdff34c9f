#pragma once

#include <cstddef>

namespace rdmascope::test {

/// How often this thread has called operator new, in a program that links allocations.cpp.
[[nodiscard]] std::size_t allocations() noexcept;

}  // namespace rdmascope::test

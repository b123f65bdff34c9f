// libFuzzer's way into the target that FUZZ_TARGET names.
#include <cstdint>

#include "tests/fuzz/targets.h"

#ifdef FUZZ_TARGET  // Unset only for the linter.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rdmascope::fuzz::FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
#endif

// libFuzzer's way into the target that the variable FUZZ_TARGET names.
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const kName = ::secure_getenv("FUZZ_TARGET");
  rdmascope::fuzz::target_named(kName != nullptr ? kName : "").run({reinterpret_cast<const char*>(data), size});
  return 0;
}

#pragma once

#include <string_view>

/// How a C function fails: with a negative errno, and a sentence for the thread that called it.
namespace rdmascope::ring {

/// Returns minus `code`. Allocates nothing.
[[gnu::cold]] int fail(int code, std::string_view message) noexcept;
/// The same for the exception that is being handled.
[[gnu::cold]] int fail_with_exception() noexcept;
[[nodiscard]] const char* last_failure() noexcept;

/// Keeps the exceptions of `call` from reaching C.
template <class Call>
int shielded(Call&& call) noexcept {
  try {
    return call();
  } catch (...) {
    return fail_with_exception();
  }
}

}  // namespace rdmascope::ring

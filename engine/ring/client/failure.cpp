#include "engine/ring/client/failure.h"

#include <array>
#include <cerrno>
#include <new>

#include "engine/base/text.h"
#include "engine/ring/files.h"

namespace rdmascope::ring {
namespace {

thread_local std::array<char, 4096> message_of_thread;

/// Names come from files, and the caller may well print them.
int fail_printably(int code, const char* message) noexcept {
  try {
    return fail(code, printable(message));
  } catch (const std::bad_alloc&) {
    return fail(ENOMEM, "out of memory");
  }
}

}  // namespace

int fail(int code, std::string_view message) noexcept {
  message_of_thread[message.copy(message_of_thread.data(), message_of_thread.size() - 1)] = '\0';
  return -code;
}

int fail_with_exception() noexcept {
  try {
    throw;
  } catch (const SystemError& error) {
    return fail_printably(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(ENOMEM, "out of memory");
  } catch (const std::exception& error) {
    return fail_printably(EPROTO, error.what());
  }
}

const char* last_failure() noexcept { return message_of_thread.data(); }

}  // namespace rdmascope::ring

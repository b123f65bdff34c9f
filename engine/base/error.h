#pragma once

#include <stdexcept>
#include <string>

namespace rdmascope {

/// A failure for the user to read: it names the thing, what was found and what to do next. Exit status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The command line or the config file is wrong. Exit status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// strerror, but safe on any thread.
[[nodiscard]] std::string errno_text(int error);

}  // namespace rdmascope

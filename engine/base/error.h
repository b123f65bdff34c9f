#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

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
  /// For code that does not know where `option`, a long name without the dashes, was written. `value` is the value or
  /// the item of a list that is at fault, or empty if any would be.
  UsageError(std::string_view option, std::string_view value, const std::string& message)
      : Error(message), option_(option), value_(value) {}

  [[nodiscard]] const std::string& option() const { return option_; }
  [[nodiscard]] const std::string& value() const { return value_; }

 private:
  std::string option_;
  std::string value_;
};

/// strerror, but safe on any thread.
[[nodiscard]] std::string errno_text(int error);

}  // namespace rdmascope

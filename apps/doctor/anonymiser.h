#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rdmascope::doctor {

/// Takes what identifies a host out of free text, such as an error message.
class Anonymiser {
 public:
  /// From now on `name` is shown as `neutral`, wherever it is a whole word or a whole part of a path.
  void rename(const std::string& name, std::string neutral);

  /// `text` with the neutral names. A word that still looks like an address, a LID or a user's path
  /// gives way to a placeholder.
  [[nodiscard]] std::string operator()(std::string_view text) const;

 private:
  [[nodiscard]] std::string with_neutral_names(std::string_view text) const;

  std::map<std::string, std::string> names_;
};

}  // namespace rdmascope::doctor

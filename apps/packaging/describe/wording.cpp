#include "apps/packaging/describe/wording.h"

#include <fmt/core.h>

#include "apps/commands/commands.h"

namespace rdmascope::describe {

std::string spelling(const cli::Option& option) {
  const std::string value = option.implied.empty() ? std::string(option.value) : fmt::format("[{}]", option.value);
  return fmt::format("{}--{}{}{}", option.letter != 0 ? fmt::format("-{}, ", option.letter) : "", option.name,
                     value.empty() ? "" : " ", value);
}

std::string synopsis(const cli::Command& command) {
  std::string text = fmt::format("rdmascope {}", command.name);
  for (const cli::Operand& operand : command.operands) {
    const std::string name = fmt::format("{}{}", operand.name, operand.many ? "..." : "");
    text += operand.required ? " " + name : " [" + name + "]";
  }
  for (const cli::Option& option : command.options) {
    if (option.required) text += fmt::format(" --{} {}", option.name, option.value);
  }
  return text + " [OPTION...]";
}

std::vector<std::string> takers_of(const cli::SharedOptions& shared) {
  std::vector<std::string> names;
  for (const cli::Command& command : commands::all()) {
    if ((command.groups & shared.group) != 0) names.emplace_back(command.name);
  }
  return names;
}

Details details_of(const cli::Command& command) {
  const std::size_t end = command.details.find("\n  ");
  return {std::string(command.details.substr(0, end)),
          end == std::string_view::npos ? "" : std::string(command.details.substr(end + 1))};
}

std::string escaped(std::string_view text, std::string_view characters) {
  std::string result;
  for (const char character : text) {
    if (characters.find(character) != std::string_view::npos) result += '\\';
    result += character;
  }
  return result;
}

}  // namespace rdmascope::describe

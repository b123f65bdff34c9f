#include <fmt/core.h>

#include "apps/commands/commands.h"
#include "apps/packaging/describe/describe.h"
#include "apps/packaging/describe/wording.h"
#include "engine/base/text.h"

namespace rdmascope::describe {
namespace {

constexpr std::string_view kTableHead = "\n| Argument | Meaning |\n|---|---|\n";

std::string row(std::string_view term, std::string_view help) {
  return fmt::format("| `{}` | {} |\n", escaped(term, "|"), markdown(help));
}

std::string rows(const std::vector<cli::Option>& options) {
  std::string text;
  for (const cli::Option& option : options) text += row(spelling(option), option.help);
  return text;
}

std::string section(const cli::Command& command) {
  const auto [prose, listing] = details_of(command);
  std::string text = fmt::format("\n## {}\n\n`{}`\n\n{}.\n", command.name, synopsis(command), command.summary);
  std::string table;
  for (const cli::Operand& operand : command.operands) table += row(operand.name, operand.help);
  table += rows(command.options);
  if (!table.empty()) text.append(kTableHead).append(table);
  if (!prose.empty()) text += "\n" + markdown(prose) + "\n";
  if (!listing.empty()) text += "\n```text\n" + listing + "\n```\n";
  text += "\n```console\n";
  for (const std::string_view example : command.examples) text += fmt::format("$ {}\n", example);
  return text + "```\n";
}

}  // namespace

std::string command_reference() {
  std::string page = "\n## Shared options\n";
  for (const cli::SharedOptions& shared : cli::shared_options()) {
    page += fmt::format("\n{}, on `{}`:\n{}{}", shared.title, join(takers_of(shared), "`, `"), kTableHead,
                        rows(shared.options));
  }
  for (const cli::Command& command : commands::all()) page += section(command);
  return page;
}

}  // namespace rdmascope::describe
